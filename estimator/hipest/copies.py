"""Finds copies of mapped libraries in a tree. They count as the library, not as the project's code."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping

from hipest.facts import Facts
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
        top: library for top, library in copies.items() if not any(is_inside(top, other) for other in copies)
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


def is_inside(path: str, folder: str) -> bool:
    return path != folder and folder.endswith("/") and path.startswith(folder)


def outside_copies(files: Mapping[str, Facts], copies: Mapping[str, Library]) -> dict[str, Facts]:
    folders = tuple(top for top in copies if top.endswith("/"))
    return {
        path: facts for path, facts in files.items() if path not in copies and not path.startswith(folders)
    }
