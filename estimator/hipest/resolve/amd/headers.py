"""The headers that an AMD build slips in: shadows of NVIDIA's headers, and force-included ones."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from hipest.builds.amd import BuildFiles, parent_of
from hipest.model.project import Source
from hipest.rules.ruleset import RuleSet
from hipest.util.graph import reached
from hipest.util.paths import folder_of


def _leads_to_hip(start: Source, units: Sequence[Source]) -> bool:
    included = (units[number] for number in _included_by([start.number], units))
    return any(branch.uses_hip for unit in included for branch in unit.facts.branches)


def _shadow_folders(units: Sequence[Source], rules: RuleSet) -> dict[str, dict[str, Source]]:
    """Each folder whose headers stand in for NVIDIA's, with those headers by their include paths."""
    written = {(include.path, include.angled) for unit in units for include in unit.facts.includes}
    # "cuda/utils.h" is the project's own, although libcu++ has the whole of <cuda/>.
    nvidias = {
        path
        for path, angled in written
        if (library := rules.libraries.of_header(path))
        and (angled or path in library.headers or path in rules.headers)
    }
    names = {posixpath.basename(path) for path in nvidias}
    candidates = {unit.number: unit for unit in units if posixpath.basename(unit.path) in names}
    if not candidates:
        return {}
    # The project's own util/cuda.h is included as that, or from beside it by code that is no shadow.
    for unit in units:
        for include, target in unit.includes():
            if target in candidates:
                beside = posixpath.normpath(folder_of(unit.path) + include.path) == units[target].path
                if include.path not in nvidias or (
                    beside and not include.angled and unit.number not in candidates
                ):
                    del candidates[target]
    folders: dict[str, dict[str, Source]] = defaultdict(dict)
    for unit in candidates.values():
        parts = unit.path.split("/")
        tails = ("/".join(parts[depth:]) for depth in range(len(parts)))
        if tail := next((tail for tail in tails if tail in nvidias), None):
            folders[unit.path.removesuffix(tail)].setdefault(tail, unit)
    return {
        folder: headers
        for folder, headers in sorted(folders.items())
        if any(_leads_to_hip(header, units) for header in headers.values())
    }


def with_shadows(
    given: Sequence[Source], builds: BuildFiles, rules: RuleSet
) -> tuple[list[Source], list[str]]:
    """The sources with their includes pointed at the shadows on the AMD build's path, and those folders."""
    units, used = list(given), []
    for folder, headers in _shadow_folders(given, rules).items():
        numbers = {path: header.number for path, header in headers.items()}
        for number in numbers.values():
            units[number] = replace(units[number], shadows=True)
        if served := tuple(_served_by(folder, builds)):
            used.append(folder)
            units = [_pointed_at(numbers, unit) if unit.path.startswith(served) else unit for unit in units]
    return units, used


def _pointed_at(shadows: Mapping[str, int], unit: Source) -> Source:
    targets = (
        shadows[each.path]
        if target is None and shadows.get(each.path, unit.number) != unit.number
        else target
        for each, target in unit.includes()
    )
    return replace(unit, targets=tuple(targets))


def _served_by(folder: str, builds: BuildFiles) -> Iterator[str]:
    """The builds that name the folder. With no build to ask, it serves the code beside it."""
    if not builds.follow_amd:
        return
    name = posixpath.basename(folder[:-1])
    yield from (builds.project_of(path) for path, file in builds.files.items() if name in file.names)
    if not any(folder.startswith(builds.root_of(path)) for path in builds.files):
        yield parent_of(folder)


def with_forced_headers(units: Sequence[Source], builds: BuildFiles) -> tuple[list[Source], list[str]]:
    """The sources, each with the HIP headers that its build force-includes, and the paths of those."""
    if not builds.follow_amd:
        return list(units), []
    served: dict[int, list[tuple[str, set[str]]]] = defaultdict(list)
    for path, file in builds.files.items():
        for written, but in file.forced.items():
            root = builds.root_of(path)
            if (header := _named(written, root, units)) and _leads_to_hip(header, units):
                served[header.number].append((folder_of(posixpath.commonprefix([root, header.path])), but))
    headers, theirs = sorted(served), _included_by(list(served), units)

    def forced_on(path: str) -> tuple[int, ...]:
        return tuple(
            n for n in headers if any(path.startswith(top) and path not in but for top, but in served[n])
        )

    sources = [
        unit if unit.number in theirs else replace(unit, forced=forced_on(unit.path)) for unit in units
    ]
    return sources, [units[number].path for number in headers]


def _named(written: str, root: str, units: Sequence[Source]) -> Source | None:
    """The one file whose path ends so. Among several, the one under the build's own folder."""
    tail = "/" + posixpath.normpath(written.rpartition("*")[2].strip('"')).lstrip("./")
    found = [unit for unit in units if unit.path == written]
    # A build makes the path its own folder's, though the compiler may find the header through -I.
    for end in (tail, "/" + posixpath.basename(tail)):
        found = found or [unit for unit in units if f"/{unit.path}".endswith(end)]
    found = [unit for unit in found if unit.path.startswith(root)] or found
    return found[0] if len({unit.path for unit in found}) == 1 else None


def _included_by(numbers: list[int], units: Sequence[Source]) -> set[int]:
    """Those files, and all that they include."""
    return reached(numbers, lambda number: units[number].included())
