"""The files that a build reads: their text, the folders to search, and which are converted and compiled."""

import hashlib
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath

from hipest.errors import UnreadableError
from hipest.extract.cpp.directives import read_layout
from hipest.extract.cpp.lexer import lex
from hipest.extract.cpp.source import Source
from hipest.extract.sources import nearby_folders
from hipest.inputs.disk import DiskTree
from hipest.model import Result
from hipest.pipeline import Scanner
from hipest.util.files import decode, extension_of
from hipest.util.graph import reached
from hipest.verify.report import Gap

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)', re.MULTILINE)


class SourceTexts:
    """The scanned files, and the headers outside the scan that they include, which need converting too.

    Includes are followed as a compiler follows them. It needs files that the scan leaves out: those that
    were skipped, copies of libraries, and headers in `-I` folders that have the name of a scanned file.
    """

    def __init__(self, tree: DiskTree, result: Result, scanner: Scanner) -> None:
        self._tree, self._rules, inputs = tree, scanner.rules, scanner.inputs
        # A file of any name is C or C++ if it is built as such, or if such a file includes it.
        named = {*inputs.build.macros, *(path for file in result.files for path in file.includes)}
        self.scanned = {
            f.path: f.includes for f in result.files if inputs.is_c_family(f.path) or f.path in named
        }
        """Each scanned file, with the scanned files that it includes."""
        self.boundary = tree.boundary
        self.include_dirs = [folder for folder in inputs.include_dirs if not self._is_toolkit(folder)]
        self._nearby = nearby_folders(tree)
        self.text: dict[str, str] = {}
        self._includes: dict[str, list[tuple[str, str | None]]] = {}
        pending = list(self.scanned)
        while pending:
            if (path := pending.pop()) not in self._includes:
                self._includes[path] = []
                with suppress(UnreadableError):  # the compiler will say that it is missing
                    self.text[path] = decode(tree.read(path))
                    self._includes[path] = list(self._resolve(path))
                pending += [target for target, _ in self._includes[path]]

    def absolute(self, path: str) -> str:
        return os.path.normpath(self._tree.root / path)

    def is_installed(self, folder: str) -> bool:
        """Such headers are no part of the project, and the compiler reads them where they are."""
        is_in_usr, project_is_too = (self.absolute(path).startswith("/usr/") for path in (folder, ""))
        return folder.startswith("..") and is_in_usr and not project_is_too

    def closure(self, source: str) -> set[str]:
        """The source and the scanned files that it includes, directly or not, as the scan has it."""
        return reached({source}, lambda path: self.scanned.get(path, ()))

    def included(self, files: Iterable[str]) -> set[str]:
        """The files and all that a compiler reads with them, in the scan or outside it."""
        return reached(self._includes.keys() & files, lambda path: (to for to, _ in self._includes[path]))

    def has_device_code(self, files: Iterable[str]) -> bool:
        pattern = self._rules.patterns["device_code"]
        return any(pattern.search(self.text.get(path, "")) for path in files)

    def target_of(self, path: str, name: str) -> str | None:
        """The file that `path` includes by this name."""
        tail = "/" + posixpath.basename(name)
        targets = (target for target, _ in self._includes.get(path, ()))
        return next((target for target in targets if f"/{target}".endswith(tail)), None)

    def searches(self, source: str) -> list[tuple[str, str]]:
        """The options and folders that lead a compiler to the headers that the scan found by name."""
        seen = [source]
        found: dict[tuple[str, str], None] = {}
        for path in seen:
            for target, search in self._includes[path]:
                if target not in seen:
                    seen.append(target)
                if search is not None:
                    # A guess must not hide a system header: <math.h> is rarely the project's math.h.
                    found["-idirafter" if search[0] == "<" else "-iquote", search[1:]] = None
        return list(found)

    def line(self, path: str, number: int | None) -> str:
        lines = self.text.get(path, "").split("\n")
        return lines[number - 1].strip()[:200] if number and number <= len(lines) else ""

    def _is_toolkit(self, folder: str) -> bool:
        """The CUDA build's own headers would let unconverted includes pass."""
        headers = (posixpath.join(folder, name) for name in self._rules.words["toolkit_headers"])
        return folder.startswith("..") and any(map(self._tree.has, headers))

    def _resolve(self, path: str) -> Iterator[tuple[str, str | None]]:
        """Each included file and, unless the compiler finds it anyway, a bracket and its folder."""
        for quoted, angled in _INCLUDE.findall(self.text[path]):
            name, bracket = quoted or angled, '"' if quoted else "<"
            if posixpath.isabs(name):
                continue
            # A copy of an NVIDIA library stays behind: a port uses AMD's.
            is_library = bool(self._rules.libraries.of_header(name))
            given = [] if is_library else [f for f in self.include_dirs if not self.is_installed(f)]
            if target := self._first([posixpath.dirname(path), *given] if quoted else given, name):
                yield target, None
                continue
            tail = "/" + posixpath.normpath(name)
            edges = [edge for edge in self.scanned.get(path, ()) if f"/{edge}".endswith(tail)]
            if target := edges[0] if edges else self._first([] if is_library else self._nearby, name):
                parents = PurePosixPath(target).parents
                yield target, bracket + str(parents[min(tail.count("/"), len(parents)) - 1])

    def _first(self, folders: Sequence[str], name: str) -> str | None:
        root = self._tree.root
        candidates = (os.path.relpath(root / folder / name, root).replace(os.sep, "/") for folder in folders)
        return next((path for path in candidates if self._tree.has(path)), None)


class Copy:
    """Texts for a project's files, written into a temporary folder."""

    def __init__(self, folder: Path, sources: SourceTexts, texts: Mapping[str, str]) -> None:
        self._folder, self._sources = folder, sources
        self._originals = {str(self.path(path)): path for path in texts}
        for path, text in texts.items():
            self.path(path).parent.mkdir(parents=True, exist_ok=True)
            self.path(path).write_bytes(text.encode(errors="replace"))

    def path(self, path: str) -> Path:
        """A file keeps its whole path, so that an include of `../../common.h` stays inside the copy."""
        return self._folder.joinpath(*Path(self._sources.absolute(path)).parts[1:])

    def original(self, name: str) -> str | None:
        """The project's file that the compiler means by `name`."""
        return self._originals.get(os.path.normpath(name))

    def include_options(self, source: str) -> Iterator[str]:
        sources = self._sources
        for folder in sources.include_dirs:
            if not sources.is_installed(folder):
                self.path(folder).mkdir(parents=True, exist_ok=True)  # `folder/../a.h` needs it to exist
                yield f"-I{self.path(folder)}"
        for option, folder in sources.searches(source):
            yield f"{option}{self.path(folder)}"
        # Headers that no plain `#include` names were not copied. Those of other projects work as they are.
        others = (sources.absolute(folder) for folder in sources.include_dirs if folder.startswith(".."))
        yield from (f"-I{folder}" for folder in others if sources.boundary.holds(folder))


class SourceLines:
    """A file's lines as the scan's own reader of `#if` sees them."""

    def __init__(self, text: str) -> None:
        self._source = source = Source.of_file(text)
        self._lexed = lexed = lex(source.text)
        self._layout = read_layout(source, lexed, set)

    def code(self) -> dict[int, list[str]]:
        """The tokens of each line that the scan reads: not of comments, strings or `#if 0`."""
        layout, lexed = self._layout, self._lexed
        runs = [*(run for run, _, _ in layout.code), *layout.conditions]
        lines: dict[int, list[str]] = defaultdict(list)
        for at in chain(*runs, *(range(macro.name, macro.end) for macro in layout.macros)):
            token = lexed.text[at]
            lines[self._source.line(lexed.start[at])].append('""' if token.endswith('"') else token)
        return lines | {i.place.line: [posixpath.normpath(i.path)] for i in layout.includes}

    def always_compiled(self) -> set[int]:
        """The lines outside every `#if` and every macro."""
        runs = (run for run, branch, _ in self._layout.code if branch == 0)
        lines = {self._source.line(self._lexed.start[at]) for at in chain(*runs)}
        return lines | {i.place.line for i in self._layout.includes if i.place.branch == 0}

    def text_under(self, line: int) -> str:
        """The tokens of the arm whose condition is on this line, and of the arms within it."""
        layout, arms = self._layout, set[int]()
        for number, branch in enumerate(layout.branches[1:], 1):
            if branch.place.line == line or branch.parent in arms:
                arms.add(number)
        tokens = zip(self._lexed.text, self._lexed.start, strict=True)
        return " ".join(token for token, start in tokens if layout.branch_at(start) in arms)


class Selection:
    """Which of a scan's files are converted, and which are compiled."""

    def __init__(self, sources: SourceTexts, result: Result, scanner: Scanner, sample: int | None) -> None:
        # A source that another file includes is compiled as part of that one.
        included = {target for targets in sources.scanned.values() for target in targets}
        built, endings = scanner.inputs.build.macros, scanner.rules.data.extensions["source"]
        wanted = [
            p for p in sources.scanned if p in built or (extension_of(p) in endings and p not in included)
        ]
        plain_c = [path for path in wanted if path.endswith(".c")]
        candidates = [path for path in wanted if not path.endswith(".c")]
        self.total = len(wanted)
        self.compiled = sorted(sorted(candidates, key=_sample_order)[:sample])
        self.files = sources.included(self.compiled if sample else sources.scanned)
        """To be converted, with the headers outside the scan."""

        reached = {path for source in wanted for path in sources.closure(source)}
        unscanned = {site.file for site in result.sites} - sources.scanned.keys()
        reasons = [
            *((skipped.file, f"The scan skipped it: {skipped.reason}.") for skipped in result.skipped),
            *((path, "It is not a C or C++ file.") for path in unscanned),
            *((path, "It is C, which a HIP compiler would read as C++.") for path in plain_c),
            *((path, "No source includes it.") for path in sources.scanned.keys() - reached),
        ]
        self.gaps = [Gap("not-run", path, None, reason) for path, reason in reasons]
        if left_out := len(candidates) - len(self.compiled):
            self.gaps.append(Gap("not-run", ".", None, f"--sample left out {left_out:,} of the sources."))


def _sample_order(path: str) -> bytes:
    """The same in each run, so that a larger sample holds a smaller one."""
    return hashlib.sha256(os.fsencode(path)).digest()
