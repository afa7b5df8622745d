"""The compatibility headers that `hipest fix` writes, as a later scan or run reads them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

FOLDER = "hip_compat"
SIGNATURE = "Written by `hipest fix`"
"""On the first line of each of its files. A file without it is the user's own."""
SWITCH = "USE_HIP"
TOOLKIT = "toolkit.sh"
"""Lays out the stand-in toolkit."""
MAKE, CMAKE, EXTENSION = "hip_compat.mk", "hip_compat.cmake", "extension.py"
"""What the switch of each kind of build leads to."""
ALIASES, SHADOW = "aliases", "shadow-header"
"""The cures that come from HIPIFY's tables, and not from a shim."""

HEADING = re.compile(r"^// \[([a-z0-9-]+)\].*", re.MULTILINE)
_COMMENT = re.compile(r"/\*.*?\*/|//(?! \[)[^\n]*", re.DOTALL)
_GUARD = re.compile(r"^[ \t]*#[ \t]*(?:ifdef|endif)\b.*", re.MULTILINE)
_DEFINED = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)


def is_generated(text: str) -> bool:
    return SIGNATURE in text.partition("\n")[0]


def holds_additions(path: str, is_generated: bool) -> bool:
    """Whether a scanned file is a header of `hipest fix`, of which only the user's lines were read."""
    return is_generated and f"/{FOLDER}/" in f"/{path}"


def blocks_of(text: str) -> Iterator[tuple[str, str]]:
    """The name in each heading, with what stands below it."""
    _, *parts = HEADING.split(text)
    return zip(parts[::2], parts[1::2], strict=True)


@dataclass
class Compat:
    """What one `hip_compat` folder holds."""

    files: set[str] = field(default_factory=set)
    shims: set[str] = field(default_factory=set)
    """A shim whose code the user has deleted or commented out is not among them."""
    macros: set[str] = field(default_factory=set)

    def add(self, path: str, text: str) -> None:
        code = _COMMENT.sub("", text)
        self.files.add(path)
        self.shims.update(name for name, body in blocks_of(_GUARD.sub("", code)) if body.strip())
        self.macros.update(_DEFINED.findall(code))
