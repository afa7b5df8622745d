"""The result as JSON, and its JSON Schema."""

import msgspec

from hipest.model import Result


def render(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=1).decode() + "\n"


def schema() -> str:
    return render({"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Result)})
