"""What the files other than C++ sources add to a scan."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from hipest.copies import library_copies
from hipest.discover import Listing, Tree
from hipest.ecosystem.advice import build_advisories, trap_advisories
from hipest.ecosystem.extensions import extension_sources
from hipest.ecosystem.knowledge import knowledge
from hipest.ecosystem.links import linked
from hipest.ecosystem.notes import Notes
from hipest.ecosystem.packages import Packages
from hipest.errors import UnreadableError
from hipest.facts import Facts
from hipest.model import Advisory, Library, NotSized, Skipped
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import Target
from hipest.workers import Extractor


@dataclass
class Survey:
    files_read: int = 0
    """Python files and notebooks, and any other file in which something was found."""
    other_files: int = 0
    """All that were read."""
    advisories: list[Advisory] = field(default_factory=list)
    libraries: list[Library] = field(default_factory=list)
    """One for each import, requirement and link flag. The first that is not suppressed counts."""
    sources: dict[str, Facts] = field(default_factory=dict)
    """Python files with CUDA in their strings, which is in `Facts.embedded`, and files with suppressions."""
    extension_sources: set[str] = field(default_factory=set)
    """The files that PyTorch builds as an extension."""
    has_extension: bool = False
    """The scanned files declare one, or the `setup.py` of a folder above them does."""
    not_sized: list[NotSized] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def survey(tree: Tree, listing: Listing, extractor: Extractor, rules: RuleSet, target: Target) -> Survey:
    cpp = [path for path in listing.files if path.lower().endswith(rules.c_extensions)]
    files = _own_files(listing, cpp, rules, tree.root.name)
    kinds = {path: kind for path in files if (kind := knowledge().kind_of(path))}
    found, notes = Survey(), {}
    wanted = dict(kinds)
    while wanted:
        for path, reply in extractor.read(tree, wanted, Notes):
            if isinstance(reply, str):
                found.skipped.append(Skipped(path, reply))
            else:
                notes[path] = reply
        named = _named_lists({path: notes[path] for path in wanted if path in notes}, files)
        wanted = {path: "requirements" for path in named if path not in kinds}
        kinds |= wanted
    found.other_files = len(notes)

    packages = Packages(notes, files, tree.root.name)
    found.libraries, found.advisories = linked(notes, rules)
    found.libraries[:0] = packages.libraries(rules)
    gpu_uses = packages.gpu_uses or {
        path: 1 for path in cpp if path.lower().endswith((".cu", ".cuh", ".hip"))
    }
    found.advisories += [
        *packages.advisories(),
        *build_advisories(notes, target),
        *trap_advisories(notes, gpu_uses, rules, target),
    ]
    found.sources = {
        path: Facts(lines=file.lines, embedded=file.embedded, remarks=file.remarks)
        for path, file in notes.items()
        if file.embedded or file.remarks
    }
    found.extension_sources = extension_sources(notes, cpp)
    found.has_extension = bool(found.extension_sources) or _is_inside_extension(tree)
    found.not_sized = list(_kernels(notes))
    python = {path for path in notes if kinds[path] in ("python", "setup", "notebook")}
    found.files_read = len(python | {a.file for a in found.advisories} | {b.file for b in found.libraries})
    return found


def _named_lists(notes: Mapping[str, Notes], files: Collection[str]) -> list[str]:
    """The files that `-r` and `-c` lead to."""
    named = {
        posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        for path, file in notes.items()
        for name in file.more_requirements
    }
    return sorted(named.intersection(files)) if named else []


def _is_inside_extension(tree: Tree) -> bool:
    """Looks as far up as the top of the checkout, and outside one at the parent folder."""
    module = knowledge().python.extension_calls[0].rpartition(".")[0].encode()
    for depth in range(max(tree.prefix.count("/"), 1) + 1):
        with suppress(UnreadableError):
            if module in tree.read("../" * depth + "setup.py"):
                return True
    return False


def _own_files(listing: Listing, cpp: list[str], rules: RuleSet, project_name: str) -> list[str]:
    """Without installed packages, and without copies of a library, which count as that library."""
    markers = tuple(marker for library in rules.data.library for marker in library.markers)
    copies = library_copies({path: Facts() for path in cpp if path.endswith(markers)}, rules, project_name)
    environments = (path.removesuffix("pyvenv.cfg") for path in listing.files if path.endswith("/pyvenv.cfg"))
    folders, foreign = (*copies, *environments), knowledge().pattern("foreign")
    cpp_files = set(cpp)
    return [
        path
        for path in listing.files
        if not (path in cpp_files or path.startswith(folders) or foreign.search(path))
    ]


def _kernels(notes: Mapping[str, Notes]) -> Iterator[NotSized]:
    for dialect in knowledge().python.dialect:
        for path, file in notes.items():
            if count := file.kernels.get(dialect.name):
                yield NotSized(
                    "kernel", path, f"{count} {dialect.name} kernel{'s' * (count > 1)}. {dialect.note}"
                )
