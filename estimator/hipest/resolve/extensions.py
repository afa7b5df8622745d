"""Which files of the scan PyTorch builds as an extension."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from hipest.errors import UnreadableError
from hipest.model.notes import UNKNOWN, Extension, ExtensionCall, Notes
from hipest.model.tree import Tree
from hipest.rules.ecosystem import PythonWords
from hipest.util.paths import glob_pattern


def find_extensions(notes: Mapping[str, Notes], candidates: Sequence[str]) -> list[Extension]:
    """`candidates` are the C++ and CUDA files of the scan."""
    inline = [Extension(None, frozenset([path]), False) for path, f in notes.items() if f.inline_extension]
    everything = set(candidates)
    return inline + [
        _resolved(script, call, notes, everything)
        for script, file in notes.items()
        for call in file.extensions
    ]


def _resolved(script: str, call: ExtensionCall, notes: Mapping[str, Notes], files: set[str]) -> Extension:
    folder = posixpath.dirname(script)
    # Relative paths start from the current folder: that of setup.py, or else any above the script.
    starts = list(_upwards(folder))
    home = next((start for start in starts if posixpath.join(start, "setup.py") in notes), "")
    starts = starts if call.at_run_time else starts[: starts.index(home) + 1]
    sources = {path for pattern in set(call.sources) for path in _matches(folder, pattern, files)}
    return Extension(
        folder=None if call.at_run_time else home,
        sources=frozenset(sources or _matches(folder, UNKNOWN, files)),
        listed=bool(sources) and not any(pattern.endswith(UNKNOWN) for pattern in call.sources),
        include_dirs=tuple(_joined(start, pattern) for pattern in call.include_dirs for start in starts),
        options=call.options,
    )


def _upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)
    yield ""


def _joined(folder: str, pattern: str) -> str:
    return posixpath.normpath(posixpath.join(folder, re.sub(r"\*\*(?:/\.\.)+", UNKNOWN, pattern)))


def _matches(folder: str, pattern: str, candidates: set[str]) -> set[str]:
    """`load` takes its paths from the current folder, which may be the script's or one above it."""
    for start in _upwards(folder):
        path = _joined(start, pattern.lstrip("/"))
        found = set(filter(glob_pattern(path).fullmatch, candidates)) if "*" in path else candidates & {path}
        if found or pattern == UNKNOWN:
            return found
    return set()


def is_inside_extension(tree: Tree, words: PythonWords) -> bool:
    """Looks for a `setup.py` as far up as the top of the checkout, and outside one in the parent folder."""
    module = words.extension_calls[0].rpartition(".")[0].encode()
    for depth in range(max(tree.prefix.count("/"), 1) + 1):
        with suppress(UnreadableError):
            if module in tree.read("../" * depth + "setup.py"):
                return True
    return False
