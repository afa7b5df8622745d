"""Reads a result that an earlier scan wrote."""

from pathlib import Path

import msgspec

from hipest.errors import HipestError
from hipest.model import SCHEMA_VERSION, Result
from hipest.util.files import read_unicode


class _Versioned(msgspec.Struct):
    schema_version: int


def load_result(path: Path | str) -> Result:
    """Raises `HipestError` unless the file is a result in a format that this release knows."""
    text = read_unicode(Path(path))
    try:
        version = msgspec.json.decode(text, type=_Versioned).schema_version
        if version != SCHEMA_VERSION:
            raise HipestError(
                f"{path} is in format {version}, and this hipest reads {SCHEMA_VERSION}: upgrade hipest"
            )
        return msgspec.json.decode(text, type=Result)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise HipestError(f"{path} is not a hipest result: {error}") from error
