"""What a build's `compile_commands.json` says: its files, include paths and defines."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from hipest.errors import HipestError
from hipest.files import read_text

_OPTION = re.compile(
    r"(-I|-isystem|-iquote|--include-path|--system-include|-D|--define-macro|-U)=?(.*)", re.DOTALL
)


class _Entry(msgspec.Struct):
    directory: str
    file: str
    command: str = ""
    arguments: list[str] | None = None


class Build(NamedTuple):
    """Paths are relative to the scanned folder."""

    include_dirs: list[str]
    macros: dict[str, list[str]]
    """Each file of the build with its `-D` and `-U` options, such as `-DNDEBUG`."""


def read_build(path: Path, root: Path) -> Build:
    try:
        entries = msgspec.json.decode(read_text(path), type=list[_Entry])
    except (msgspec.MsgspecError, RecursionError) as error:
        raise HipestError(f"{path} is not a compilation database: {error}") from error
    build = Build([], {})
    for entry in entries:
        folder = path.parent / entry.directory
        macros = build.macros.setdefault(_relative(folder / entry.file, root), [])
        for option, value in _options(_words(entry, folder, path)):
            if option in ("-D", "--define-macro", "-U"):
                macros.append(("-U" if option == "-U" else "-D") + value)
            else:
                build.include_dirs.append(_relative(folder / value, root))
    return Build(list(dict.fromkeys(build.include_dirs)), build.macros)


def _relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(root))).as_posix()


def _words(entry: _Entry, folder: Path, origin: Path) -> Iterator[str]:
    """The command's words. CMake gives nvcc its include paths in a response file."""
    try:
        words = entry.arguments or shlex.split(entry.command)
        for previous, word in zip(["", *words], words, strict=False):
            options = folder / word.removeprefix("@")
            if (word.startswith("@") or previous == "--options-file") and options.is_file():
                yield from shlex.split(read_text(options))
            else:
                yield word
    except ValueError as error:
        raise HipestError(f"{origin}: cannot split the command for {entry.file}: {error}") from error


def _options(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        if match := _OPTION.fullmatch(word):
            yield match[1], match[2] or next(words, "")
