"""Whose code each file is, and what the estimate leaves out."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from hipest.discover import Listing, Tree
from hipest.errors import UnreadableError
from hipest.facts import Facts
from hipest.files import decode
from hipest.model import NotSized, Scope, SourceFile
from hipest.resolve.macros import State
from hipest.resolve.project import Project
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import Library

_ENOUGH_TO_TELL = 20


def library_copies(files: Mapping[str, Facts], rules: RuleSet, project_name: str) -> dict[str, Library]:
    """Folders (ending in `/`) and files that are copies of a mapped library."""
    copies: dict[str, Library] = {}
    for library in rules.data.library:
        for marker in library.markers:
            for path in (path for path in files if f"/{path}".endswith(f"/{marker}")):
                if top := _top_of_copy(path.removesuffix(marker), marker, library, files, project_name):
                    copies.setdefault(top, library)
    for path, facts in files.items():
        owner = rules.libraries.of_header(posixpath.basename(path))
        declared = {d.name for d in facts.declarations if owner and rules.libraries.of_name(d.name) is owner}
        if owner and posixpath.basename(path) in owner.headers and len(declared) >= _ENOUGH_TO_TELL:
            copies.setdefault(path, owner)
    return {
        top: library for top, library in copies.items() if not any(_inside(top, other) for other in copies)
    }


def _inside(path: str, folder: str) -> bool:
    return path != folder and folder.endswith("/") and path.startswith(folder)


def _top_of_copy(
    base: str, marker: str, library: Library, files: Mapping[str, Facts], project_name: str
) -> str | None:
    """None where the scanned project is the library itself."""
    names = [re.split(r"[\W_]", m)[0].lower() for m in library.markers] + [library.name.lower()]
    checkout = re.sub(r"(^|/)include/$", r"\1", base)
    headers = base + marker.partition("/")[0] + "/" * ("/" in marker)
    if not checkout:
        extending = sum(
            not set(library.namespaces).isdisjoint(f.namespaces)
            for p, f in files.items()
            if not p.startswith(headers)
        )
        is_library = (
            not set(names).isdisjoint(re.split(r"[\W_\d]", project_name.lower()))
            or extending >= _ENOUGH_TO_TELL
        )
        return None if is_library else headers
    words = re.split(r"[\W_\d]", posixpath.basename(checkout.rstrip("/")).lower())
    return headers if set(names).isdisjoint(words) else checkout


def outside_copies(files: Mapping[str, Facts], copies: Mapping[str, Library]) -> dict[str, Facts]:
    folders = tuple(top for top in copies if top.endswith("/"))
    return {
        path: facts for path, facts in files.items() if path not in copies and not path.startswith(folders)
    }


def submodules(tree: Tree) -> list[str]:
    """The folders under the scanned one that `.gitmodules` names."""
    text, prefix = "", tree.prefix
    with suppress(UnreadableError):
        text = decode(tree.read("../" * prefix.count("/") + ".gitmodules"))
    paths = (
        match.strip('"').rstrip("/") + "/" for match in re.findall(r"(?m)^\s*path\s*=\s*(.*?)\s*$", text)
    )
    return sorted(path.removeprefix(prefix) for path in paths if _inside(path, prefix) or not prefix)


def source_files(project: Project, modules: list[str]) -> tuple[SourceFile, ...]:
    vendored = project.rules.patterns["vendored"].search
    originals: set[int] = set()
    described = {}
    # Of identical files, the project's own one with the shortest path is the original.
    for unit in sorted(project.files(), key=lambda u: (bool(vendored(u.path)), u.path.count("/"), u.path)):
        scope: Scope = "own"
        if vendored(unit.path) or unit.path.startswith(tuple(modules)):
            scope = "vendored"
        elif id(unit.facts) in originals and unit.facts.lines:
            scope = "copy"
        elif unit.facts.generated:
            scope = "generated"
        originals.add(id(unit.facts))  # equal contents share one Facts
        targets = [
            project.units[t]
            for i, t in unit.includes()
            if t is not None and unit.state(i.place.branch) < State.OFF
        ]
        includes = tuple(sorted({target.path for target in targets if target.sized}))
        described[unit.path] = SourceFile(unit.path, unit.facts.lines, scope, includes)
    return tuple(described[path] for path in sorted(described))


def not_sized(
    project: Project, listing: Listing, modules: list[str], copies: Mapping[str, Library]
) -> Iterator[NotSized]:
    everything = (*listing.files, *listing.excluded, *listing.ignored)
    for module in modules:
        if not any(path.startswith(module) or _inside(module, path) for path in everything):
            yield NotSized("submodule", module, "This submodule is not checked out.")
    for top, library in copies.items():
        yield NotSized("library-copy", top, f"A copy of {library.name}. It counts as that library.")
    extensions = tuple(ending for endings in project.rules.data.extensions.values() for ending in endings)
    for path in (path for path in listing.excluded if path.lower().endswith(("/", *extensions))):
        yield NotSized("excluded", path, "Left out by an exclude pattern.")
    for path in (path for path in listing.ignored if path.lower().endswith(("/", *extensions))):
        yield NotSized("ignored", path, "Left out by .gitignore.")
    yield from _unresolved(project)


def _unresolved(project: Project) -> Iterator[NotSized]:
    rules = project.rules
    includers: dict[str, list[str]] = defaultdict(list)
    for unit in project.files():
        for include, target in unit.includes():
            known = rules.libraries.of_header(include.path) or rules.patterns["hip_header"].match(
                include.path
            )
            foreign = known or include.angled or rules.patterns["system_header"].fullmatch(include.path)
            if target is None and not foreign and unit.state(include.place.branch) < State.OFF:
                includers[include.path].append(f"{unit.path}:{include.place.line}")
    for path, places in includers.items():
        more = f" and {len(places) - 1} more" if len(places) > 1 else ""
        yield NotSized("include", path, f"Not found. Included at {places[0]}{more}.")
