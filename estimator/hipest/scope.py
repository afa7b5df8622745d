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
    markers = {marker: library for library in rules.data.library for marker in library.markers}
    endings = tuple(f"/{marker}" for marker in markers)
    checkouts: dict[str, list[tuple[str, Library]]] = defaultdict(list)
    for path in (path for path in files if f"/{path}".endswith(endings)):
        marker = next(marker for marker in markers if f"/{path}".endswith(f"/{marker}"))
        base = path.removesuffix(marker)
        headers = base + marker.partition("/")[0] + "/" * ("/" in marker)
        checkouts[re.sub(r"(^|/)include/$", r"\1", base)].append((headers, markers[marker]))

    copies: dict[str, Library] = {}
    for checkout, found in checkouts.items():
        name = posixpath.basename(checkout.rstrip("/")) or project_name
        named = next((library for _, library in found if _is_named_for(name, library)), None)
        if checkout and named:
            copies[checkout] = named
        elif checkout or not (named or any(_is_extended(files, *pair) for pair in found)):
            copies.update(found)  # otherwise the scanned project is the library itself
    for path, facts in files.items():
        if len(facts.declarations) >= _ENOUGH_TO_TELL and (owner := _declared_library(path, facts, rules)):
            copies.setdefault(path, owner)
    return {
        top: library for top, library in copies.items() if not any(_inside(top, other) for other in copies)
    }


def _is_named_for(folder: str, library: Library) -> bool:
    """Such as `cutlass` or `cub-1.8`, but not `cutlass-experiments`."""
    letters = re.sub(r"[^a-z]", "", re.sub(r"[-_](src|main|master|v\d.*)$", "", folder.lower()))
    return letters == re.sub(r"[^a-z]", "", library.name.lower())


def _is_extended(files: Mapping[str, Facts], headers: str, library: Library) -> bool:
    """Whether many files beside the headers add to the library's namespace, as its own tools and tests do."""
    others = (facts for path, facts in files.items() if not path.startswith(headers))
    return (
        sum(not set(library.namespaces).isdisjoint(facts.namespaces) for facts in others) >= _ENOUGH_TO_TELL
    )


def _declared_library(path: str, facts: Facts, rules: RuleSet) -> Library | None:
    """The library, if the file has the name of one of its headers and declares its names."""
    name = posixpath.basename(path)
    owner = rules.libraries.of_header(name)
    if owner is None or name not in owner.headers:
        return None
    declared = {d.name for d in facts.declarations if rules.libraries.of_name(d.name) is owner}
    return owner if len(declared) >= _ENOUGH_TO_TELL else None


def _inside(path: str, folder: str) -> bool:
    return path != folder and folder.endswith("/") and path.startswith(folder)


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
