"""Finds the CUDA files that a second back end for HIP replaces."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from pyroaring import BitMap

from hipest.model.project import LeftOut, Project, Unit
from hipest.model.units import union
from hipest.resolve.build_files import BuildFiles
from hipest.util.paths import folder_of


def mark_twins(project: Project, builds: BuildFiles) -> dict[str, LeftOut]:
    """Gives each replaced file its twin. Returns the other files of a folder that is mostly replaced."""
    vendor = re.compile(project.rules.data.amd_build.twin_word)
    named = {name for file in builds.signs.values() for name in file.names}
    files = [unit for unit in project.files() if unit.path.startswith(builds.roots)]
    for_hip = [unit for unit in files if _is_for_hip(unit, project) and _is_built(unit, named, project)]
    by_name = defaultdict(list)
    for unit in for_hip:
        by_name[_neutral_name(unit, vendor, project)].append(unit)
    shared = union([BitMap(), *(project.certain.closure[unit.number] for unit in for_hip)])
    for_cuda = [
        u for u in files if u.number not in shared and not u.amd_tests and not _says_hip(u.path, project)
    ]
    for unit in for_cuda:
        twins = by_name.get(_neutral_name(unit, vendor, project), ())
        unit.twin = next((twin.path for twin in twins if _does_as_much(twin, unit, vendor)), None)
    return _rest_of_back_end(for_cuda, vendor)


def _says_hip(path: str, project: Project) -> bool:
    words = re.findall(project.rules.data.amd_build.twin_word, path)
    return any(not word.lower().startswith("cu") for word in words)


def _is_for_hip(unit: Unit, project: Project) -> bool:
    """PyTorch leaves its converted copies beside the sources. They are generated, and no port."""
    is_hip = unit.sees_hip or not (unit.facts.names or unit.facts.has_gpu_code)
    return (
        _says_hip(unit.path, project)
        and is_hip
        and not (unit.facts.generated or unit.unreached or unit.shadows)
    )


def _is_built(unit: Unit, named: set[str], project: Project) -> bool:
    """A source is, if the build names it, its folder, or a pattern for its ending."""
    parts = [part for part in unit.path.split("/") if _says_hip(part, project)]
    return _is_header(unit, project) or not named.isdisjoint(
        [*parts, posixpath.basename(unit.path), unit.extension]
    )


def _is_header(unit: Unit, project: Project) -> bool:
    return unit.extension not in project.rules.data.extensions["source"]


def _neutral_name(unit: Unit, vendor: re.Pattern[str], project: Project) -> tuple[str, bool]:
    """The same for `cuda/scan.cu` and `hip/scan.hip.cpp`, and for `scan.cu` and `scan_hip.cpp`."""
    folder = folder_of(unit.path)
    stem = unit.path.removeprefix(folder).partition(".")[0]
    return re.sub(r"[_-]|/(?=/)", "", vendor.sub("", folder + stem)).lower(), _is_header(unit, project)


def _does_as_much(twin: Unit, unit: Unit, vendor: re.Pattern[str]) -> bool:
    """A stub or a port just begun lacks most of the functions, or the kernels and most of the code."""
    written, whole = (sum(arm.tokens for arm in each.facts.branches) for each in (twin, unit))
    if unit.facts.has_gpu_code and not twin.facts.has_gpu_code and 2 * written < whole:
        return False
    theirs, ours = (
        {vendor.sub("", function.name.rpartition("::")[2]).lower() for function in each.facts.functions}
        for each in (twin, unit)
    )
    return 2 * len(ours & theirs) >= len(ours) and 4 * twin.facts.lines >= unit.facts.lines


def _rest_of_back_end(for_cuda: Sequence[Unit], vendor: re.Pattern[str]) -> dict[str, LeftOut]:
    sizes = Counter(folder_of(unit.path) for unit in for_cuda)
    twins = defaultdict(list)
    for unit in for_cuda:
        if unit.twin and folder_of(unit.twin) != folder_of(unit.path) and vendor.search(folder_of(unit.path)):
            twins[folder_of(unit.path)].append(unit.twin)
    left_out = {}
    for unit in (unit for unit in for_cuda if not unit.twin):
        folder = folder_of(unit.path)
        if 2 * len(twins[folder]) > sizes[folder]:
            why = f"The AMD build has {folder_of(twins[folder][0])} in place of {folder}, without this part."
            left_out[unit.path] = LeftOut(why, twins[folder][0], 1)
    return left_out
