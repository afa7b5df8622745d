"""The test for the grade `ported`. That no work was found is not enough: three things must be shown.

1. There is an AMD build that can be switched on. Without any build file, code that is HIP counts.
2. That build compiles the GPU code.
3. All that it compiles was seen, so that "no site is left" means that every live CUDA name is supplied.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from pyroaring import BitMap

from hipest.builds.amd import BuildFiles
from hipest.model import Grade, Result
from hipest.model.compat import FOLDER
from hipest.model.components import CORE, NOT_BUILT, Partition
from hipest.model.notes import Notes
from hipest.model.packed import SEPARATOR
from hipest.model.project import Project, State, Unit
from hipest.plan.scope import missing_includes, stem_of
from hipest.util.paths import folder_of, tails
from hipest.util.words import place, some


class Missing(NamedTuple):
    """A piece of evidence that is missing."""

    grade: Grade
    """What is given in place of `ported`."""
    sentence: str
    component: str = CORE
    """The core stands for all that is required."""


class Evidence:
    def __init__(
        self,
        project: Project,
        builds: BuildFiles,
        partition: Partition,
        result: Result,
        by_pytorch: Collection[str],
        needing_compat: Collection[int],
        files: Collection[str],
        notes: Iterable[Notes],
    ) -> None:
        """`needing_compat` are the units whose sites `hip_compat/` cures. `files` are all of the tree's."""
        self._project, self._builds, self._partition = project, builds, partition
        self._by_pytorch, self._needing_compat, self._files = by_pytorch, BitMap(needing_compat), files
        self._rules, with_sites = project.rules, {site.file for site in result.sites}
        self._gpu_units = BitMap(
            unit.number
            for unit in project.units
            if unit.facts.has_gpu_code
            or unit.path in with_sites
            or any(b.uses_hip for b in unit.facts.branches)
        )
        self.has_gpu_code = bool(self._gpu_units or result.libraries or result.advisories)
        self.has_gpu_code |= any(file.imports or file.kernels for file in notes)

    @cached_property
    def missing(self) -> list[Missing]:
        found = list(self._skipped_kernels())
        for unit in self._project.files():
            part = self._partition.units[unit.number]
            if _is_compiled(unit) and not (part.optional and part.kind in NOT_BUILT):
                gaps = (*self._no_build(unit), *self._not_seen(unit))
                found += (gap._replace(component=part.name) if part.optional else gap for gap in gaps)
        return found

    def _no_build(self, unit: Unit) -> Iterator[Missing]:
        builds, path, seen = self._builds, unit.path, self._project.possible.closure[unit.number]
        is_source = unit.extension in self._rules.data.extensions["source"]
        if unit.at_run_time:
            if seen.intersect(self._needing_compat):
                yield Missing("mechanical", f"{path} is compiled at run time, without {FOLDER}/.")
        elif is_source and seen.intersect(self._gpu_units) and (tops := builds.builds_of(path)):
            if tops & builds.using_compat:
                return
            if seen.intersect(self._needing_compat):
                yield Missing("mechanical", f"{path} needs {FOLDER}/, which {min(tops)} does not use.")
            elif not (path in self._by_pytorch or builds.has_amd_build(path)):
                yield Missing("mechanical", f"No setting of {min(tops)} calls for AMD's compiler.")
            elif builds.is_left_to_nvcc(path) and not (path in self._by_pytorch or unit.converter):
                yield Missing("mechanical", f"The AMD build does not give {path} to AMD's compiler.")

    def _skipped_kernels(self) -> Iterator[Missing]:
        files = self._project.files()
        arms = [(u, n) for u in files for n, arm in enumerate(u.facts.branches) if arm.defines_gpu_code]
        arms = arms or [(u, n) for u in files if u.number in self._gpu_units for n in _gpu_arms(u)]
        is_skipped = all(unit.state(n) >= State.BYPASSED or n in unit.left_out for unit, n in arms)
        if self._project.amd.skips_kernels or (arms and is_skipped):
            yield Missing("not-sized", "The AMD build compiles none of the GPU code, or next to none.")
        for unit in (unit for unit in files if unit.replaced_by):
            if lacking := [f.name for f in unit.facts.functions if self._is_lost(f.name, f.is_kernel)]:
                yield Missing("not-sized", f"{unit.replaced_by} lacks {some(lacking, 2)}, of {unit.path}.")

    def _is_lost(self, function: str, is_kernel: bool) -> bool:
        """A HIP copy may do without a helper, but not without a kernel or a declared function."""
        name, (defined, named) = function.rpartition("::")[2], self._live_names
        return self._neutral(name) not in defined and (is_kernel or name in named)

    @cached_property
    def _live_names(self) -> tuple[set[str], set[str]]:
        """The functions that the AMD build defines, and those that it declares."""
        live = [unit.facts for unit in self._project.units if _is_compiled(unit)]
        defined = {self._neutral(f.name.rpartition("::")[2]) for facts in live for f in facts.functions}
        return defined, {
            name for facts in live if facts.code for name in facts.code.declared.split(SEPARATOR)
        }

    def _neutral(self, name: str) -> str:
        return re.sub(self._rules.data.amd_build.twin_word, "", name).strip("_").lower()

    def _not_seen(self, unit: Unit) -> Iterator[Missing]:
        if unit.converter == "hipify" and unit.number in self._gpu_units and unit.path not in self._converted:
            yield Missing("mechanical", f"It could not be worked out whether HIPIFY is given {unit.path}.")
        for include in missing_includes(unit, self._rules):
            is_required = not self._partition.of(unit.number, include.place.branch).optional
            # Host code may include what the build writes, such as a header with the version.
            is_made = (
                not unit.facts.has_gpu_code and include.path.rpartition("/")[2] in self._builds.named_files
            )
            if is_required and not is_made and self._is_own(include.path, include.angled):
                where = place(unit.path, include.place.line)
                yield Missing("not-sized", f"{include.path}, which {where} includes, was not found.")

    @cached_property
    def _converted(self) -> set[str]:
        return set[str]().union(*(file.converted for file in self._builds.files.values()))

    def _is_own(self, header: str, angled: bool) -> bool:
        """Whether a header that was not found may be the project's, and is not made from one of its files."""
        (origins, endings), package = self._listed, stem_of(header.partition("/")[0])
        if stem_of(header) in origins or re.fullmatch(self._rules.data.submodules.host_only, package):
            return False
        is_ambiguous = header.lstrip("./") in endings  # each file that it may mean was sized
        return not is_ambiguous and (not angled or folder_of(header) in endings)

    @cached_property
    def _listed(self) -> tuple[set[str], set[str]]:
        """The stems of what a header may be made from, and the endings of the sources and their folders."""
        made_from = re.compile(self._rules.data.amd_build.header_origin).search
        paths = {path for unit in self._project.files() for path in (unit.path, folder_of(unit.path))}
        endings = {tail for path in paths for tail in tails(path)} - {""}
        return set(map(stem_of, filter(made_from, self._files))), endings


def _is_compiled(unit: Unit) -> bool:
    return not (unit.unreached or unit.replaced_by)


def _gpu_arms(unit: Unit) -> set[int]:
    """Those with HIP's names or NVIDIA's."""
    named = {place.branch for places in unit.facts.names.values() for place in places}
    return named | {number for number, arm in enumerate(unit.facts.branches) if arm.uses_hip}
