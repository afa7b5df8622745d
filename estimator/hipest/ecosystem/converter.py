"""What PyTorch's build-time converter does to a name or an include."""

import csv
import re
from functools import cache

import msgspec

from hipest import bundled
from hipest.files import read_toml
from hipest.rules.schema import Record

_FOLDER = bundled.RULES / "ecosystem"


class Behaviour(Record, frozen=True):
    """`rules/ecosystem/pytorch.toml`, which says what each field is for."""

    library: str
    torch_headers: tuple[str, ...]
    renamed_folders: tuple[str, ...]
    renames: dict[str, str]
    hipify_faults: frozenset[str]
    cured_by_renaming: frozenset[str]


@cache
def behaviour() -> Behaviour:
    return msgspec.convert(read_toml(_FOLDER / "pytorch.toml"), Behaviour)


@cache
def _table() -> dict[str, str]:
    lines = (_FOLDER / "pytorch.csv").read_text(encoding="utf-8").splitlines()
    return {row["name"]: row["hip"] for row in csv.DictReader(x for x in lines if not x.startswith("#"))}


@cache
def _longest_entry() -> int:
    return max(map(len, _table()))


def rewritten(text: str) -> str | None:
    """The longest entry is replaced wherever it stands between two characters that are not a word's."""
    table, parts, done = _table(), [], 0
    for start in (match.start() for match in re.finditer(r"(?<!\w)", text)):
        window = text[start : start + _longest_entry() + 1]
        entries = [window[: end.start()] for end in re.finditer(r"(?!\w)", window)]
        if start >= done and (entry := next((e for e in reversed(entries) if e in table), None)):
            parts += [text[done:start], table[entry]]
            done = start + len(entry)
    return "".join(parts) + text[done:] if parts else None


@cache
def rewritten_include(path: str, angled: bool = True) -> str | None:
    """Some entries spell out the brackets, so `<nccl.h>` is converted and `"nccl.h"` is not."""
    if path.startswith(behaviour().renamed_folders):
        for old, new in behaviour().renames.items():
            path = path.replace(old, new)
        return path
    line = rewritten(f"include <{path}>" if angled else f'include "{path}"')
    return line and line[len("include <") : -1]


def is_meant_for(path: str) -> bool:
    """Whether the include is rewritten on purpose, and not because an entry happens to match its tail."""
    new = rewritten_include(path)
    return new is not None and not any(
        (tail := rewritten_include(path[slash.end() :])) and new == path[: slash.end()] + tail
        for slash in re.finditer("/", path)
        if not path.startswith(behaviour().renamed_folders)
    )
