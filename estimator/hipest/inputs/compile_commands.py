"""What a build's `compile_commands.json` says: its files, include paths, defines and forced headers."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import msgspec

from hipest.errors import HipestError
from hipest.util.boundary import Boundary
from hipest.util.files import read_text, read_unicode, relative, shown

_MEANINGS: dict[str, str] = {
    **dict.fromkeys(["-D", "--define-macro"], "-D"),
    **dict.fromkeys(["-U", "--undefine-macro"], "-U"),
    **dict.fromkeys(["-I", "-isystem", "-iquote", "-idirafter", "--include-path", "--system-include"], "-I"),
    **dict.fromkeys(["-include", "--include", "--pre-include", "-imacros", "-FI"], "-include"),
    **dict.fromkeys(["--options-file", "-optf", "@"], "file"),
    **dict.fromkeys(["-Xcompiler", "--compiler-options", "-Wp,"], "passed on"),
    **dict.fromkeys(["-include-pch", "-Xlinker", "-Xptxas", "-Xnvlink"], "other"),
    "--include-directory": "-I",
}
_OPTION = re.compile(f"({'|'.join(sorted(_MEANINGS, key=len, reverse=True))})=?(.*)", re.DOTALL)
_CL = re.compile(r"""(?i)(?:^|[\s/\\"])(?:clang-)?cl(?:\.exe)?"?\s""")
_NVCC = re.compile(r"""(?i)(?:^|[\s/\\"])nvcc(?:\.exe)?"?\s""")
_WINDOWS = re.compile(r"""(?i)^"?[a-z]:[\\/]|\.exe"?\s""")
_LIST_ITEM = re.compile(r"""(?:\\.|"[^"]*"|[^,])+""")
_PREFIXES = ("-Xclang", "-Xpreprocessor")
"""Each stands before one word of an option."""


class CompilerCall:
    """One command's preprocessor options. Its methods raise `ValueError` for a quote that is never closed."""

    def __init__(self, text: str, source: str, folder: Path, read: Callable[[Path], str | None]) -> None:
        """`read` gives the text of a response file, or None if there is none."""
        # Only the words before the first option count: `nvcc -ccbin cl` takes nvcc's options.
        program = re.split(r"\s[-@]", text, maxsplit=1)[0] + " "
        self._is_cl, self._is_nvcc = bool(_CL.search(program)), bool(_NVCC.search(program))
        self._is_windows = self._is_cl or bool(_WINDOWS.search(program))
        self._source, self._folder, self._read = source, folder, read
        self._opened: set[Path] = set()

    def split(self, text: str) -> list[str]:
        """On Windows a backslash separates folders, except before a quote."""
        return shlex.split(re.sub(r'\\(?!")', "/", text) if self._is_windows else text)

    def options(self, words: Iterable[str], *, of_host: bool = False) -> Iterator[tuple[str, str]]:
        """Each as `-D`, `-U`, `-I` or `-include`, with its value."""
        takes_slashes = self._is_cl or (of_host and self._is_windows)
        rest = (word for word in words if word not in _PREFIXES)
        for word in rest:
            slashed = takes_slashes and word.startswith(("/D", "/I", "/U", "/FI")) and word != self._source
            if not (match := _OPTION.fullmatch(f"-{word[1:]}" if slashed else word)):
                continue
            meaning, value = _MEANINGS[match[1]], match[2] or next(rest, "")
            is_list = match[1] == "-Wp," or (self._is_nvcc and not of_host and match[1] != "@")
            values = [item.replace("\\,", ",") for item in _LIST_ITEM.findall(value)] if is_list else [value]
            if meaning == "file":
                for name in values:
                    yield from self.options(self._words_in(self._folder / name), of_host=of_host)
            elif meaning == "passed on":
                yield from self.options([w for item in values for w in self.split(item)], of_host=True)
            elif meaning != "other":
                yield from ((meaning, item) for item in values if item)

    def _words_in(self, file: Path) -> list[str]:
        """Once for each file, so that files which name each other come to an end."""
        if (real := Path(os.path.realpath(file))) in self._opened:
            return []
        self._opened.add(real)
        return self.split(self._read(file) or "")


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
