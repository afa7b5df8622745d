"""What a build's `compile_commands.json` says: its files, include paths, defines and forced headers."""

import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import msgspec

from hipest.errors import HipestError
from hipest.inputs.commands import CompilerCall
from hipest.util.boundary import Boundary
from hipest.util.files import read_text, read_unicode, relative, shown


class _Entry(msgspec.Struct):
    directory: str
    file: str
    command: str = ""
    arguments: list[str] | None = None

    def __post_init__(self) -> None:
        if not (self.arguments or self.command.strip()):
            raise ValueError(f"the entry for {self.file} has neither `command` nor `arguments`")


@dataclass
class Build:
    """Paths are relative to the scanned folder."""

    include_dirs: list[str] = field(default_factory=list)
    macros: dict[str, list[str]] = field(default_factory=dict)
    """Each file of the build with its `-D` and `-U` options, such as `-DNDEBUG`."""
    forced: dict[str, list[str]] = field(default_factory=dict)
    """The headers that `-include` puts before a file."""
    missing: list[str] = field(default_factory=list)
    """The response files and forced headers that are not on the disk, or may not be read."""

    def shared_macros(self) -> list[str]:
        """The options that every file has."""
        first, *others = self.macros.values()
        shared = set(first).intersection(*others)
        return [option for option in first if option in shared]


def read_build(path: Path, root: Path, boundary: Boundary | None = None) -> Build:
    """`boundary` is for a database that came with the tree: the files that it names must lie within."""
    try:
        entries = msgspec.json.decode(read_unicode(path), type=list[_Entry])
    except (msgspec.MsgspecError, RecursionError) as error:
        raise HipestError(f"{path} is not a compilation database: {error}") from error
    reader = _Reader(root, boundary)
    for entry in entries:
        try:
            reader.add(entry, path.parent / entry.directory)
        except (ValueError, RecursionError) as error:
            raise HipestError(f"{path}: cannot split the command for {entry.file}: {error}") from error
    build = reader.build
    build.include_dirs = list(dict.fromkeys(build.include_dirs))
    build.missing = list(dict.fromkeys(build.missing))
    return build


class _Reader:
    def __init__(self, root: Path, boundary: Boundary | None) -> None:
        self.build, self._boundary = Build(), boundary
        real_root = os.path.realpath(root)
        # Thousands of entries name the same few folders and response files.
        self._relative = cache(lambda path: shown(relative(os.path.realpath(path), real_root)))
        self._text = cache(self._response_file)

    def add(self, entry: _Entry, folder: Path) -> None:
        command = CompilerCall(" ".join(entry.arguments or [entry.command]), entry.file, folder, self._text)
        options = list(command.options(entry.arguments or command.split(entry.command)))
        source = self._relative(folder / entry.file)
        folders = [folder / value for option, value in options if option == "-I"]
        self.build.include_dirs += map(self._relative, folders)
        macros = self.build.macros.setdefault(source, [])
        macros += [option + value for option, value in options if option in ("-D", "-U")]
        for name in (value for option, value in options if option == "-include"):
            places = (base / name for base in (folder, *folders, (folder / entry.file).parent))
            if header := next(filter(self._exists, places), None):
                self.build.forced.setdefault(source, []).append(self._relative(header))
            else:
                self.build.missing.append(name)

    def _exists(self, path: Path) -> bool:
        return os.path.isfile(path) and (not self._boundary or self._boundary.holds(path))  # noqa: PTH113

    def _response_file(self, path: Path) -> str | None:
        """CMake gives nvcc its include paths in one."""
        if self._exists(path):
            return read_text(path)
        self.build.missing.append(self._relative(path))
        return None
