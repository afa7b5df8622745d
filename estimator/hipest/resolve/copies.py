"""Finds copies of mapped libraries in a tree. They count as the library, not as the project's code."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from hipest.model import NotSized
from hipest.model.facts import Facts
from hipest.model.packed import SEPARATOR, spelt
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import KnownLibrary
from hipest.util.files import is_inside

_ENOUGH_TO_TELL = 20
_LONGEST_SHADOW = 1000  # lines


def library_copies(files: Mapping[str, Facts], rules: RuleSet, project_name: str) -> dict[str, KnownLibrary]:
    """Folders (ending in `/`) and files that are copies of a mapped library."""
    markers = {marker: library for library in rules.data.library for marker in library.markers}
    endings = tuple(f"/{marker}" for marker in markers)
    checkouts: dict[str, list[tuple[str, KnownLibrary]]] = defaultdict(list)
    for path in (p for p in files if f"/{p}".endswith(endings) and not _is_shadow(files[p])):
        marker = next(marker for marker in markers if f"/{path}".endswith(f"/{marker}"))
        base = path.removesuffix(marker)
        headers = base + "".join(marker.partition("/")[:2])
        if _is_library(files, path, headers, markers[marker], rules):
            checkouts[_checkout(base)].append((headers, markers[marker]))

    copies: dict[str, KnownLibrary] = {}
    for checkout, found in checkouts.items():
        name = posixpath.basename(checkout.rstrip("/")) or project_name
        named = next((library for _, library in found if _is_named_for(name, library)), None)
        if checkout and named:
            copies[checkout] = named
        elif checkout or not (named or any(_is_extended(files, *pair) for pair in found)):
            copies.update(found)  # otherwise the scanned project is the library itself
    for path, facts in files.items():
        owner = _declared_library(path, facts, rules) if len(facts.declarations) >= _ENOUGH_TO_TELL else None
        if owner and not (_is_shadow(facts) or implements(files.items(), owner, rules)):
            copies.setdefault(path, owner)
    return {
        top: library for top, library in copies.items() if not any(is_inside(top, other) for other in copies)
    }


def likely_copies(paths: Iterable[str], rules: RuleSet) -> set[str]:
    """The folders that seem to be checkouts of a library, by the names of their files alone."""
    endings = tuple(f"/{marker}" for library in rules.data.library for marker in library.markers)
    marked = (path for path in paths if path.endswith(endings))
    bases = (path.removesuffix(ending[1:]) for path in marked for ending in endings if path.endswith(ending))
    return set(filter(None, map(_checkout, bases)))


def _checkout(base: str) -> str:
    return re.sub(r"(^|/)include/$", r"\1", base)


def _is_library(
    files: Mapping[str, Facts], marker: str, headers: str, library: KnownLibrary, rules: RuleSet
) -> bool:
    """Its name is no evidence: whether the marker is the library's code, or includes such code beside it."""
    included = {posixpath.basename(include.path) for include in files[marker].includes}
    folder = headers if headers.endswith("/") else posixpath.dirname(marker)
    beside = (path for path in files if posixpath.basename(path) in included and path.startswith(folder))
    return any(_is_code_of(files[path], library, rules) for path in chain([marker], beside))


def _is_code_of(facts: Facts, library: KnownLibrary, rules: RuleSet) -> bool:
    """It opens the library's namespace, uses the macros named after that, or declares the library's names."""
    words = facts.code.words if facts.code else ""
    names = [each.name for each in facts.declarations] + [each.name for each in facts.functions]
    return any(
        space in facts.namespaces or f"{SEPARATOR}{space.upper()}_" in words for space in library.namespaces
    ) or any(rules.libraries.of_name(name) is library for name in names)


def implements(files: Iterable[tuple[str, Facts]], library: KnownLibrary, rules: RuleSet) -> bool:
    """Whether the project's own sources define the library's functions. Stubs of CUDA's own do not count."""
    sources, is_vendored = rules.data.extensions["source"], rules.patterns["vendored"].search
    return library.name not in rules.tabled_libraries and any(
        rules.libraries.of_name(function.name.rpartition("::")[2]) is library
        for path, facts in files
        if path.endswith(sources) and not is_vendored(path)
        for function in facts.functions
        if not function.name.isupper()  # a macro
    )


def _is_shadow(facts: Facts) -> bool:
    """A short header that leads to HIP only has the name of the library's."""
    return facts.lines < _LONGEST_SHADOW and any(branch.uses_hip for branch in facts.branches)


def _is_named_for(folder: str, library: KnownLibrary) -> bool:
    """True for `cutlass` or `cub-1.8`, but not `cutlass-experiments`."""
    letters = re.sub(r"[^a-z]", "", re.sub(r"[-_](src|main|master|v\d.*)$", "", folder.lower()))
    return letters == re.sub(r"[^a-z]", "", library.name.lower())


def _is_extended(files: Mapping[str, Facts], headers: str, library: KnownLibrary) -> bool:
    """Whether many files beside the headers add to the library's namespace, as its own tools and tests do."""
    others = (facts for path, facts in files.items() if not path.startswith(headers))
    adding = [facts for facts in others if set(library.namespaces).intersection(facts.namespaces)]
    return len(adding) >= _ENOUGH_TO_TELL


def _declared_library(path: str, facts: Facts, rules: RuleSet) -> KnownLibrary | None:
    """The library, if the file has the name of one of its headers and declares its names."""
    name = posixpath.basename(path)
    owner = rules.libraries.of_header(name)
    if owner is None or name not in owner.headers:
        return None
    declared = {d.name for d in facts.declarations if rules.libraries.of_name(d.name) is owner}
    return owner if len(declared) >= _ENOUGH_TO_TELL else None


def outside_copies(
    files: Mapping[str, Facts], copies: Mapping[str, KnownLibrary], rules: RuleSet
) -> dict[str, Facts]:
    """The project's own files. GPU code in a copy's folder is its own if nothing ties it to the library."""
    copied = set[str]()
    for top, library in copies.items():
        inside = {path: facts for path, facts in files.items() if path == top or is_inside(path, top)}
        included = {posixpath.basename(i.path) for facts in inside.values() for i in facts.includes}
        tied = {path for path, facts in inside.items() if _is_code_of(facts, library, rules)}
        # A whole checkout has tests and examples too, which only use the library.
        is_checkout = any(top + way + name in files for way in ("", "include/") for name in library.markers)
        copied.update(
            path
            for path, facts in inside.items()
            if (is_checkout and len(tied) >= _ENOUGH_TO_TELL)
            or path in tied
            or posixpath.basename(path) in included
            or not _gpu_places(facts, rules)
        )
    return {path: facts for path, facts in files.items() if path not in copied}


def copy_gaps(
    files: Mapping[str, Facts], copies: Mapping[str, KnownLibrary], rules: RuleSet
) -> Iterator[NotSized]:
    """`files` are those that count as a library. Their sites show a gate when someone adds to a copy."""
    for top, library in copies.items():
        inside = [facts for path, facts in files.items() if path.startswith(top)]
        lines, sites = (
            sum(facts.lines for facts in inside),
            sum(_gpu_places(facts, rules) for facts in inside),
        )
        detail = f"A copy of {library.name}. It counts as that library."
        yield NotSized("library-copy", top, detail, lines=lines, sites=sites)


def _gpu_places(facts: Facts, rules: RuleSet) -> int:
    """Device functions, `asm` statements and lines of other languages: a measure that needs no checks."""
    places = sum(function.space != "host" for function in facts.functions)
    places += sum(max(marked, 1) for marked in facts.languages.values())
    if facts.code is None or rules.words["asm"].isdisjoint(words := facts.code.words.split(SEPARATOR)):
        return places
    return places + sum(map(rules.words["asm"].__contains__, spelt(facts.code.tokens, words)))


def own_files(files: Sequence[str], copies: Iterable[str], rules: RuleSet) -> list[str]:
    """The files outside installed packages, and outside copies of a library, which count as that library."""
    environments = (path.removesuffix("pyvenv.cfg") for path in files if path.endswith("/pyvenv.cfg"))
    folders, foreign = (*copies, *environments), rules.ecosystem.pattern("foreign")
    return [path for path in files if not (path.startswith(folders) or foreign.search(path))]
