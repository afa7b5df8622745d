"""The headers that an AMD build slips in: shadows of NVIDIA's headers, and force-included ones."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from hipest.builds.amd import BuildFiles, parent_of
from hipest.model.compat import FOLDER
from hipest.model.project import Source
from hipest.rules.fixes import MAIN_HEADER
from hipest.rules.ruleset import RuleSet
from hipest.util.graph import reached
from hipest.util.paths import folder_of, folders_above, joined, tails


def _included_by(numbers: Iterable[int], units: Sequence[Source]) -> set[int]:
    """Those files, and all that they include."""
    return reached(numbers, lambda number: units[number].included())


def _leads_to_hip(numbers: Iterable[int], units: Sequence[Source]) -> bool:
    return any(branch.uses_hip for n in _included_by(numbers, units) for branch in units[n].facts.branches)


def _shadow_folders(units: Sequence[Source], rules: RuleSet) -> dict[str, dict[str, int]]:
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
    candidates = {
        unit.number for unit in units if posixpath.basename(unit.path) in names and not unit.is_in_compat
    }
    # The project's own util/cuda.h is included as that, or from beside it by code that is no shadow.
    for unit in units:
        for include, target in unit.includes():
            if target in candidates:
                beside = (
                    not include.angled and joined(folder_of(unit.path), include.path) == units[target].path
                )
                if include.path not in nvidias or (beside and unit.number not in candidates):
                    candidates.remove(target)
    folders: dict[str, dict[str, int]] = defaultdict(dict)
    for unit in (units[number] for number in sorted(candidates)):
        if tail := next((tail for tail in tails(unit.path) if tail in nvidias), None):
            folders[unit.path.removesuffix(tail)].setdefault(tail, unit.number)
    return {
        folder: folders[folder]
        for folder in sorted(folders)
        if _leads_to_hip(folders[folder].values(), units)
    }


def with_shadows(
    given: Sequence[Source], builds: BuildFiles, rules: RuleSet
) -> tuple[list[Source], list[str]]:
    """The sources with their includes pointed at the shadows on the AMD build's path, and those folders."""
    units, used = list(given), []
    for folder, numbers in _shadow_folders(given, rules).items():
        for number in numbers.values():
            units[number] = replace(units[number], shadows=True)
        if served := tuple(_served_by(folder, builds)):
            used.append(folder)
            units = [
                _pointed_at(numbers, unit) if unit.path.startswith(served) and not unit.at_run_time else unit
                for unit in units
            ]
    return units, used


def _pointed_at(shadows: Mapping[str, int], unit: Source) -> Source:
    """A shadow may include the very header that it stands in for."""
    others = {path: number for path, number in shadows.items() if number != unit.number}
    targets = (others.get(each.path) if target is None else target for each, target in unit.includes())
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
            if (header := _named(written, root, units)) and _leads_to_hip([header.number], units):
                shared = next(filter(root.startswith, folders_above(header.path)))
                served[header.number].append((shared, but))
    headers, theirs, sources = sorted(served), _included_by(served, units), list(units)
    for unit in (unit for unit in units if not (unit.number in theirs or unit.at_run_time)):
        path = unit.path
        forced = (
            n for n in headers if any(path.startswith(top) and path not in but for top, but in served[n])
        )
        sources[unit.number] = replace(unit, forced=tuple(forced))
    return sources, [units[number].path for number in headers]


def with_own_cures(units: Sequence[Source]) -> list[Source]:
    """What the user added to the header of `hipest fix` comes before each file of the fixed folder."""
    sources, name = list(units), f"{FOLDER}/{MAIN_HEADER}"
    for header in (unit for unit in units if unit.is_in_compat and unit.path.endswith(name)):
        theirs, folder = _included_by([header.number], units), header.path.removesuffix(name)
        for unit in sources:
            if unit.path.startswith(folder) and not (unit.number in theirs or unit.at_run_time):
                sources[unit.number] = replace(unit, forced=(*unit.forced, header.number))
    return sources


def _named(written: str, root: str, units: Sequence[Source]) -> Source | None:
    """The one file whose path ends so. Among several, the one under the build's own folder."""
    tail = "/" + posixpath.normpath(written.rpartition("*")[2].strip('"')).lstrip("./")
    found = [unit for unit in units if unit.path == written]
    # A build makes the path its own folder's, though the compiler may find the header through -I.
    for end in (tail, "/" + posixpath.basename(tail)):
        found = found or [unit for unit in units if f"/{unit.path}".endswith(end)]
    found = [unit for unit in found if unit.path.startswith(root)] or found
    return found[0] if len({unit.path for unit in found}) == 1 else None
