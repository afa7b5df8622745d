"""The test for the grade `ported`. That no work was found is not enough: three things must be shown.

1. There is an AMD build that can be switched on. Without any build file, code that is HIP counts.
2. That build compiles the GPU code.
3. All that it compiles was seen, so that "no site is left" means that every live CUDA name is supplied.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from pyroaring import BitMap

from hipest.builds.amd import BuildFiles
from hipest.builds.stand_in import StandIn
from hipest.model import Grade, Result
from hipest.model.compat import FOLDER
from hipest.model.components import CORE, NOT_BUILT, Partition
from hipest.model.facts import Function, Include
from hipest.model.notes import Notes
from hipest.model.packed import SEPARATOR
from hipest.model.project import Project, State, Unit
from hipest.model.units import union
from hipest.plan.scope import missing_includes, stem_of
from hipest.plan.steps import steps
from hipest.rules.schema import KnownLibrary
from hipest.util.paths import folder_of, joined, tails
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
        stand_in: StandIn,
        partition: Partition,
        result: Result,
        by_pytorch: Collection[str],
        needing_compat: Collection[int],
        files: Collection[str],
        notes: Iterable[Notes],
        copies: Mapping[str, KnownLibrary],
    ) -> None:
        """`needing_compat` are the units whose sites `hip_compat/` cures. `files` are all of the tree's."""
        self._project, self._builds, self._partition = project, builds, partition
        self._stand_in, self._copies = stand_in, copies
        self._by_pytorch, self._needing_compat, self._files = by_pytorch, BitMap(needing_compat), files
        self._rules, self._with_sites = project.rules, {site.file for site in result.sites}
        put_off = {part.name for part in partition.libraries.values() if part.optional}
        self._put_off = [
            s for s in result.sites if s.component in put_off and s.verdict in ("auto", "manual")
        ]
        self._gpu_units = BitMap(
            unit.number
            for unit in project.units
            if unit.facts.has_gpu_code
            or unit.path in self._with_sites
            or any(b.uses_hip for b in unit.facts.branches)
        )
        self.has_gpu_code = bool(self._gpu_units or result.libraries or result.advisories)
        self.has_gpu_code |= any(file.imports or file.kernels for file in notes)
        # A finished port needs the framework like any other, but what a package lacks is work.
        needed = (step for step in steps(result, self._rules) if not step.can_wait)
        self.steps = [step for step in needed if step.kind == "package" or not self._gpu_units]
        self.has_gpu_code |= bool(self.steps)

    @cached_property
    def missing(self) -> list[Missing]:
        found = [*self._skipped_code(), *self._unset_switches(), *self._undecided_aliases()]
        for site in self._put_off[:1]:  # its port can wait, but the build cannot
            where = place(site.file, site.line)
            found.append(Missing("mechanical", f"{where} uses {site.library}, so take that out or port it."))
        for unit in self._project.files():
            part = self._partition.units[unit.number]
            if _is_compiled(unit) and not (part.optional and part.kind in NOT_BUILT):
                gaps = (*self._no_build(unit), *self._copies_in_use(unit), *self._not_seen(unit))
                found += (gap._replace(component=part.name) if part.optional else gap for gap in gaps)
        return found

    def _no_build(self, unit: Unit) -> Iterator[Missing]:
        builds, path, seen = self._builds, unit.path, self._project.possible.closure[unit.number]
        is_source = unit.extension in self._rules.data.extensions["source"]
        if unit.at_run_time:
            if seen.intersect(self._needing_compat):
                yield Missing("mechanical", f"{path} is compiled at run time, without {FOLDER}/.")
        elif is_source and seen.intersect(self._gpu_units) and (tops := builds.builds_of(path)):
            if tops & self._stand_in.switched or tops & builds.using_compat:
                return
            if seen.intersect(self._needing_compat):
                yield Missing("mechanical", f"{path} needs {FOLDER}/, which {min(tops)} does not use.")
            elif not (path in self._by_pytorch or builds.has_amd_build(path)):
                yield Missing("mechanical", f"No setting of {min(tops)} calls for AMD's compiler.")
            elif builds.is_left_to_nvcc(path) and not (path in self._by_pytorch or unit.converter):
                yield Missing("mechanical", f"The AMD build does not give {path} to AMD's compiler.")

    def _unset_switches(self) -> Iterator[Missing]:
        """A switch is taken as set for all files, even on its name alone. The build must bear that out."""
        project, endings = self._project, self._rules.data.extensions["source"]
        switches = project.amd.support.switches if project.amd.support else ()
        for switch in (each for each in switches if each.name not in self._rules.macros.defined):
            testing = BitMap(n for n in self._gpu_units if switch.name in project.units[n].facts.tested())
            sources = (
                unit.path
                for unit in project.files()
                if unit.extension in endings
                and _is_compiled(unit)
                and not self._partition.units[unit.number].optional
                if testing.intersect(project.possible.closure[unit.number])
            )
            if lacking := self._builds.sources_without(switch.name, sources):
                yield Missing(
                    "mechanical", f"The AMD build does not define {switch.name} for {min(lacking)}."
                )

    def _undecided_aliases(self) -> Iterator[Missing]:
        """Code that is sure to use a name must be sure to get its alias."""
        project, endings = self._project, self._rules.data.extensions["source"]
        doubts: dict[str, list[str | None]] = defaultdict(list)
        for unit in project.units:
            aliases = [d for d in unit.facts.definitions if d.value and self._rules.is_renamed(d.name)]
            arms = {(each.name, each.place.branch) for each in aliases}
            for each in (each for each in aliases if unit.state(each.place.branch) < State.BYPASSED):
                is_sure = _is_sure(each.name, each.place.branch, unit, arms)
                doubts[each.name].append(None if is_sure else place(unit.path, each.place.line))
        doubtful = {name: places[0] for name, places in doubts.items() if all(places)}
        required = (
            project.certain.closure[unit.number]
            for unit in project.files()
            if doubtful and unit.extension in endings and not self._partition.units[unit.number].optional
        )
        for unit in (project.units[number] for number in union(required)):
            for name in sorted(doubtful.keys() & unit.facts.names.keys()) if not unit.converter else ():
                if any(unit.state(use.branch) == State.ON for use in unit.facts.places(name)):
                    why = f"{unit.path} uses {name}, which {doubtful[name]} defines under an undecided #if."
                    yield Missing("mechanical", why)

    def _skipped_code(self) -> Iterator[Missing]:
        files = self._project.files()
        arms = [(unit, each.branch) for unit in files for each in unit.facts.functions if each.is_kernel]
        arms = arms or [
            (u, n) for u in files for n, arm in enumerate(u.facts.branches) if arm.defines_gpu_code
        ]
        arms = arms or [(u, n) for u in files if u.number in self._gpu_units for n in _gpu_arms(u)]
        is_skipped = all(unit.state(n) >= State.BYPASSED or n in unit.left_out for unit, n in arms)
        if self._project.amd.skips_kernels or (arms and is_skipped):
            yield Missing("not-sized", "The AMD build compiles none of the GPU code, or next to none.")
        for unit in (unit for unit in files if unit.replaced_by or (unit.amd_arms and not unit.unreached)):
            skipped = (each for each in unit.facts.functions if unit.state(each.branch) == State.OFF)
            if lost := [each.name for each in skipped if self._is_lost(each, unit)]:
                lacking = unit.replaced_by or "The AMD build"
                yield Missing("not-sized", f"{lacking} lacks {some(lost, 2)}, of {unit.path}.")

    def _is_lost(self, function: Function, unit: Unit) -> bool:
        """A port may do without a helper, but not what its code declares. A HIP copy needs each kernel."""
        name, (defined, declared) = function.name.rpartition("::")[2], self._live_names
        is_needed = (function.is_kernel and unit.replaced_by) or (name in declared and name == function.name)
        return bool(is_needed) and self._neutral(name) not in defined

    @cached_property
    def _live_names(self) -> tuple[set[str], set[str]]:
        """The functions that the AMD build defines, and what the files declare that are the same for both."""
        units = list(filter(_is_compiled, self._project.units))
        live = (f for unit in units for f in unit.facts.functions if unit.state(f.branch) < State.OFF)
        shared = filter(None, (unit.facts.code for unit in units if not unit.amd_arms))
        declared = {name for code in shared for name in code.declared.split(SEPARATOR)}
        return {self._neutral(function.name.rpartition("::")[2]) for function in live}, declared

    def _neutral(self, name: str) -> str:
        return re.sub(self._rules.data.amd_build.twin_word, "", name).strip("_").lower()

    def _copies_in_use(self, unit: Unit) -> Iterator[Missing]:
        """A copy of a library is not ported. ROCm's takes its place only under the library's own paths."""
        for include, target in unit.includes() if self._copied else ():
            if target is not None or unit.converter or unit.state(include.place.branch) >= State.OFF:
                continue
            beside = (
                None if include.angled else self._copied.get("/" + joined(folder_of(unit.path), include.path))
            )
            top = beside or self._copied.get(include.path.lstrip("./"))
            if top and (beside or not (top.endswith("/") and self._rules.libraries.of_header(include.path))):
                where, name = place(unit.path, include.place.line), self._copies[top].name
                yield Missing("mechanical", f"{where} includes the copy of {name} at {top}, and not ROCm's.")

    @cached_property
    def _copied(self) -> dict[str, str]:
        """The copy that a header lies in, by each ending of its path, and by the whole path after a slash."""
        system = self._rules.patterns["system_header"].fullmatch
        return {
            ending: top
            for top, library in self._copies.items()
            if not (library.peripheral or library.missing)
            for path in self._files
            if path.startswith(top)
            for ending in (f"/{path}", *tails(path))
            if not system(ending) and ("/" in ending or ending.endswith(".cuh") or path == top)
        }

    def _not_seen(self, unit: Unit) -> Iterator[Missing]:
        if unit.converter == "hipify" and unit.number in self._gpu_units and unit.path not in self._converted:
            yield Missing("mechanical", f"It could not be worked out whether HIPIFY is given {unit.path}.")
        for header in (self._project.units[number].path for number in unit.forced):
            if unit.path in self._with_sites and self._builds.is_only_searched_for(header):
                yield Missing("mechanical", f"It could not be worked out whether {unit.path} gets {header}.")
        for include in missing_includes(unit, self._rules):
            if self._may_hold_gpu_code(include, unit) and self._is_own(include.path, include.angled):
                where = place(unit.path, include.place.line)
                yield Missing("not-sized", f"{include.path}, which {where} includes, was not found.")

    @cached_property
    def _converted(self) -> set[str]:
        return set[str]().union(*(file.converted for file in self._builds.files.values()))

    def _may_hold_gpu_code(self, include: Include, unit: Unit) -> bool:
        """Host code may include a header on some platforms alone, or one that the build writes."""
        if self._partition.of(unit.number, include.place.branch).optional:
            return False
        is_made = include.path.rpartition("/")[2].lower() in self._builds.named
        return unit.facts.has_gpu_code or (unit.state(include.place.branch) == State.ON and not is_made)

    def _is_own(self, header: str, angled: bool) -> bool:
        """Whether a header that was not found may be the project's, and is not made from one of its files."""
        (origins, endings), words = self._listed, self._rules.data
        package = stem_of(header.partition("/")[0])
        is_asked_for = "/" in header and package in self._builds.named and f"{package}/" not in endings
        is_known = any(
            re.fullmatch(each, package) for each in (words.submodules.host_only, words.amd_build.host_header)
        )
        if header.lstrip("./") in endings or stem_of(header) in origins:  # several files may be meant
            return False
        if header.lstrip("./") in self._copied:
            return False
        is_foreign = is_known or is_asked_for or (angled and folder_of(header) not in endings)
        return header.endswith(words.gpu_extensions) or not is_foreign

    @cached_property
    def _listed(self) -> tuple[set[str], set[str]]:
        """The stems of what a header may be made from, and the endings of the sources and their folders."""
        made_from = re.compile(self._rules.data.amd_build.header_origin).search
        paths = {path for unit in self._project.files() for path in (unit.path, folder_of(unit.path))}
        endings = {tail for path in paths for tail in tails(path)} - {""}
        return set(map(stem_of, filter(made_from, self._files))), endings


def _is_compiled(unit: Unit) -> bool:
    return not (unit.unreached or unit.replaced_by)


def _is_sure(name: str, branch: int, unit: Unit, defined: set[tuple[str, int]]) -> bool:
    """No undecided test stands between the choice of AMD and a macro, unless each of its arms defines it."""
    if unit.state(branch) == State.ON or branch in unit.amd_arms:
        return True
    test = unit.conditional_of[branch]
    in_each_arm = test.has_else and all(
        (name, n) in defined or unit.state(n) == State.OFF for n in test.numbers
    )
    return in_each_arm or name in test.words() or unit.state(test.parent) != State.ON


def _gpu_arms(unit: Unit) -> set[int]:
    """Those with HIP's names or NVIDIA's."""
    named = {place.branch for name in unit.facts.names for place in unit.facts.places(name)}
    return named | {number for number, arm in enumerate(unit.facts.branches) if arm.uses_hip}
