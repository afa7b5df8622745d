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
    rules = project.rules
    vendor, sources = re.compile(rules.data.amd_build.twin_word), rules.data.extensions["source"]
    named = {name for file in builds.files.values() for name in file.names}

    def says_hip(path: str) -> bool:
        return not all(map(rules.patterns["nvidia_word"].match, vendor.findall(path)))

    def is_built(unit: Unit) -> bool:
        """A source is, if the build names it, its folder, or a pattern for its ending."""
        words = [*filter(says_hip, unit.path.split("/")), posixpath.basename(unit.path), unit.extension]
        return unit.extension not in sources or not named.isdisjoint(words)

    def neutral_name(unit: Unit) -> tuple[str, bool]:
        """The same for `cuda/scan.cu` and `hip/scan.hip.cpp`, and for `scan.cu` and `scan_hip.cpp`."""
        folder = folder_of(unit.path)
        stem = unit.path.removeprefix(folder).partition(".")[0]
        return re.sub(r"[_-]|/(?=/)", "", vendor.sub("", folder + stem)).lower(), unit.extension in sources

    files = [unit for unit in project.files() if unit.path.startswith(builds.roots)]
    for_hip = [unit for unit in files if says_hip(unit.path) and _may_be_port(unit) and is_built(unit)]
    by_name = defaultdict(list)
    for unit in for_hip:
        by_name[neutral_name(unit)].append(unit)
    shared = union(project.certain.closure[unit.number] for unit in for_hip)
    for_cuda = [unit for unit in files if not (unit.number in shared or unit.amd_arms or says_hip(unit.path))]
    replacements = {}
    for unit in for_cuda:
        if other := next(
            (hip for hip in by_name[neutral_name(unit)] if _does_as_much(hip, unit, vendor)), None
        ):
            replacements[unit.number] = other.path
    return replacements, _rest_of_back_end(for_cuda, replacements, vendor)


def _may_be_port(unit: Unit) -> bool:
    """PyTorch leaves its converted copies beside the sources. They are generated, and no port."""
    is_hip = unit.sees_hip or not (unit.facts.names or unit.facts.has_gpu_code)
    return is_hip and not (unit.facts.generated or unit.unreached or unit.shadows)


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
