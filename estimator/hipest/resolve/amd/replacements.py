"""Finds the CUDA files that a second back end for HIP replaces."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from hipest.builds.amd import BuildFiles
from hipest.model.project import LeftOut, Project, Unit
from hipest.model.units import union
from hipest.util.paths import folder_of


def find_replacements(project: Project, builds: BuildFiles) -> tuple[dict[int, str], dict[str, LeftOut]]:
    """The HIP file for each replaced unit, and the other files of a folder that is mostly replaced."""
    vendor = re.compile(project.rules.data.amd_build.twin_word)
    named = {name for file in builds.files.values() for name in file.names}
    files = [unit for unit in project.files() if unit.path.startswith(builds.roots)]
    for_hip = [unit for unit in files if _is_for_hip(unit, project) and _is_built(unit, named, project)]
    by_name = defaultdict(list)
    for unit in for_hip:
        by_name[_neutral_name(unit, vendor, project)].append(unit)
    shared = union(project.certain.closure[unit.number] for unit in for_hip)
    for_cuda = [
        u for u in files if u.number not in shared and not u.amd_arms and not _says_hip(u.path, project)
    ]
    replacements = {}
    for unit in for_cuda:
        alike = by_name.get(_neutral_name(unit, vendor, project), ())
        if other := next((other for other in alike if _does_as_much(other, unit, vendor)), None):
            replacements[unit.number] = other.path
    return replacements, _rest_of_back_end(for_cuda, replacements, vendor)


def _says_hip(path: str, project: Project) -> bool:
    words = re.findall(project.rules.data.amd_build.twin_word, path)
    return not all(map(project.rules.patterns["nvidia_word"].match, words))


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


def _does_as_much(hip: Unit, unit: Unit, vendor: re.Pattern[str]) -> bool:
    """A stub or a port just begun lacks most of the functions, or the kernels and most of the code."""
    written, whole = (sum(arm.tokens for arm in each.facts.branches) for each in (hip, unit))
    if unit.facts.has_gpu_code and not hip.facts.has_gpu_code and 2 * written < whole:
        return False
    theirs, ours = (
        {vendor.sub("", function.name.rpartition("::")[2]).lower() for function in each.facts.functions}
        for each in (hip, unit)
    )
    return 2 * len(ours & theirs) >= len(ours) and 4 * hip.facts.lines >= unit.facts.lines


def _rest_of_back_end(
    for_cuda: Sequence[Unit], replacements: Mapping[int, str], vendor: re.Pattern[str]
) -> dict[str, LeftOut]:
    sizes = Counter(folder_of(unit.path) for unit in for_cuda)
    elsewhere = defaultdict(list)
    for unit in (unit for unit in for_cuda if unit.number in replacements):
        folder, other = folder_of(unit.path), replacements[unit.number]
        if folder_of(other) != folder and vendor.search(folder):
            elsewhere[folder].append(other)
    left_out = {}
    for unit in (unit for unit in for_cuda if unit.number not in replacements):
        folder = folder_of(unit.path)
        if 2 * len(others := elsewhere[folder]) > sizes[folder]:
            why = f"The AMD build has {folder_of(others[0])} in place of {folder}, without this part."
            left_out[unit.path] = LeftOut(why, others[0], 1)
    return left_out
