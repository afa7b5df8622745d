"""Paths of a scan, which have `/` between their parts, and the patterns that match them."""

import os
import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec

from hipest.errors import HipestError


def folder_of(path: str) -> str:
    """Ends in `/`, to be a prefix. A file at the top of the scan, or above it, has the empty one."""
    return "" if path.startswith("../") else path[: path.rfind("/") + 1]


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def tails(path: str) -> list[str]:
    """`a/b/c`, then `b/c`, then `c`."""
    parts = path.split("/")
    return ["/".join(parts[depth:]) for depth in range(len(parts))]


@lru_cache(4096)
def folders_above(path: str) -> tuple[str, ...]:
    """The nearest first, down to the scanned folder, which is empty."""
    folders = []
    while path:
        folders.append(path := folder_of(path.rstrip("/")))
    return tuple(folders)


@lru_cache(maxsize=4096)
def glob_pattern(glob: str) -> re.Pattern[str]:
    """`*` stands for part of a name, and `**` for any folders."""
    # Each wildcard multiplies the time that a failing match takes, so the middle ones become one.
    parts = re.split(r"((?:\*\*+/?)+|\*)", glob)
    parts = parts if len(parts) <= 9 else [*parts[:7], "**", parts[-1]]
    wild = ["[^/]*" if part == "*" else "(?:.*/)?" if part.endswith("/") else ".*" for part in parts]
    return re.compile("".join(wild[n] if n % 2 else re.escape(part) for n, part in enumerate(parts)))


def matches(glob: str, path: str) -> bool:
    return glob_pattern(glob).fullmatch(path) is not None if "*" in glob else glob == path


def exclusions(patterns: Sequence[str]) -> GitIgnoreSpec:
    """Patterns in the syntax of `.gitignore`. The system's own separator will do for `/`."""
    try:
        return GitIgnoreSpec.from_lines(text.replace(os.sep, "/").removeprefix("./") for text in patterns)
    except ValueError as error:
        raise HipestError(f"bad exclude pattern: {error}") from error
