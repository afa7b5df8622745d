"""Joins the files of a scan: includes found, the AMD build followed, and branches decided."""

import re
from collections.abc import Collection, Mapping, Sequence

from pyroaring import BitMap

from hipest.model.amd_build import Switch
from hipest.model.facts import Facts
from hipest.model.project import Project, State, Unit, Visibility
from hipest.model.units import union
from hipest.resolve.amd import (
    amd_roots,
    describe_support,
    has_no_kernel_for_amd,
    mark_converted,
    named_sources,
    skips_all_gpu_code,
    supplied_libraries,
    undefined_macros,
)
from hipest.resolve.amd.headers import force_includes, use_shadows
from hipest.resolve.amd.replacements import mark_twins
from hipest.resolve.amd.switches import find_switches
from hipest.resolve.build_files import BuildFiles
from hipest.resolve.conditions import FileMacros, Preprocessor
from hipest.resolve.conditions.file import VendorWords
from hipest.resolve.conditions.macros import UNDEFINED, assumed_macros
from hipest.resolve.includes import IncludeFinder, visibility
from hipest.rules.ruleset import RuleSet
from hipest.util.graph import leaves_first


def resolve_project(
    sized: Mapping[str, Facts],
    context: Mapping[str, Facts],
    rules: RuleSet,
    macros: FileMacros,
    builds: BuildFiles,
    include_dirs: Sequence[str] = (),
    built: Collection[str] = (),
) -> Project:
    """With `built`, the files of a build, only those and the headers that they include are sized."""
    units: list[Unit] = []
    numbers: dict[str, int] = {}
    for path, facts in sorted({**context, **sized}.items()):
        numbers[path] = len(units)
        for part in (facts, *facts.embedded):
            units.append(Unit(len(units), path, part, path in sized))
    finder = IncludeFinder(numbers, include_dirs, rules)
    for unit in units:
        unit.targets = [numbers.get(finder.find(unit.path, i) or "") for i in unit.facts.includes]

    shadows = use_shadows(units, builds, rules)
    forced = [header.path for header in force_includes(units, builds)]
    mark_converted(units, builds)
    users = macros("")
    switches = [s for s in find_switches(units, builds, rules) if users.get(s.name, (s.value,)) == (s.value,)]

    everything = _edges(units, None)
    preprocessor = Preprocessor(units, leaves_first(len(units), everything), macros, rules)
    assumed = assumed_macros(rules.macros) | dict.fromkeys(
        filter(rules.data.amd_build.rival_switch.fullmatch, preprocessor.tested), UNDEFINED
    )
    assumed |= {switch.name: (switch.value,) for switch in switches}
    vendors = _vendor_words(preprocessor.tested, switches, units, builds, rules)
    preprocessor.decide(assumed, vendors, builds.macros())
    if not vendors.has_build and skips_all_gpu_code(units):
        preprocessor = Preprocessor(units, leaves_first(len(units), everything), macros, rules)
        preprocessor.decide(assumed, vendors._replace(skips_all=True), builds.macros())

    written = visibility(len(units), everything)
    if built:
        reached = union(written.closure[numbers[path]] for path in built if path in numbers)
        for unit in units:
            unit.sized &= numbers[unit.path] in reached
    project = Project(rules, units, numbers, *_visible(units, everything, written), written)
    _mark_hip(project)
    project.amd.roots = amd_roots(project, builds, switches)
    if project.amd.roots:
        project.amd.supplied = supplied_libraries(project, builds)
        project.amd.files = frozenset(builds.for_amd)
        project.amd.sources = named_sources(builds)
        project.amd.left_out = mark_twins(project, builds)
    if any(unit.twin for unit in units):
        preprocessor.mark_unreached()
        project.certain, project.possible = _visible(units, everything, written)
    project.amd.support = describe_support(project, builds, switches, forced, shadows)
    if project.amd.support and project.amd.support.has_build:
        project.amd.undefined = undefined_macros(project)
        project.amd.skips_kernels = has_no_kernel_for_amd(project)
    return project


def _edges(units: list[Unit], up_to: State | None) -> list[tuple[int, int]]:
    """Without a state, every include."""
    return [(unit.number, header) for unit in units for header in unit.forced] + [
        (unit.number, target)
        for unit in units
        for include, target in unit.includes()
        if target is not None and (up_to is None or unit.state(include.place.branch) <= up_to)
    ]


def _visible(
    units: list[Unit], everything: list[tuple[int, int]], written: Visibility
) -> tuple[Visibility, Visibility]:
    """What is certain to be seen, and what may be."""
    taken, sure = _edges(units, State.BYPASSED), _edges(units, State.ON)
    possible = written if taken == everything else visibility(len(units), taken)
    return possible if sure == taken else visibility(len(units), sure), possible


def _mark_hip(project: Project) -> None:
    hip = BitMap(
        unit.number
        for unit in project.units
        if unit.extension == ".hip"
        or any(arm.uses_hip and unit.state(n) == State.ON for n, arm in enumerate(unit.facts.branches))
    )
    for unit in project.units if hip else ():
        unit.sees_hip = hip.intersect(project.certain.always[unit.number])


def _vendor_words(
    tested: set[str], switches: Sequence[Switch], units: Sequence[Unit], builds: BuildFiles, rules: RuleSet
) -> VendorWords:
    words, macros = rules.data.amd_build, rules.macros
    names = {word for word in tested if word.isupper()}
    amd = {*macros.defined, *macros.device_pass, *filter(words.amd_switch.fullmatch, names)}
    amd |= {switch.name for switch in switches if switch.value.isdigit()} - {
        *macros.architecture,
        *macros.versions,
    }
    gpu = set(filter(words.gpu_switch.fullmatch, names)) - amd
    nvidia = {*filter(words.nvidia_switch.fullmatch, gpu), *macros.architecture, *macros.versions}
    has_build = bool(builds.roots or switches)

    def neutral(name: str) -> str:
        return re.sub(words.twin_word, "", name)

    twinned = {neutral(switch.name) for switch in switches}
    kept_on = {name for name in gpu if has_build and neutral(name) not in twinned}
    converts = any(unit.converter for unit in units)
    unrenamed = macros.renamed if has_build and not converts else ()
    return VendorWords(
        macros, has_build, frozenset(amd), frozenset(nvidia), frozenset(kept_on), frozenset(unrenamed)
    )
