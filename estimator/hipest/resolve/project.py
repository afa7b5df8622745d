"""Joins the files of a scan: includes found, the AMD build followed, and branches decided."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

from msgspec.structs import replace
from pyroaring import BitMap

from hipest.builds.amd import BuildFiles
from hipest.model.facts import Facts
from hipest.model.project import Project, State, Unit, Visibility
from hipest.model.units import union
from hipest.resolve.amd import amd_build, amd_roots, amd_support, with_converters, with_run_time_kernels
from hipest.resolve.amd.headers import with_forced_headers, with_own_cures, with_shadows
from hipest.resolve.amd.replacements import find_replacements
from hipest.resolve.amd.switches import find_switches, vendor_words
from hipest.resolve.conditions import decide_branches
from hipest.resolve.conditions.macros import FileMacros
from hipest.resolve.includes import IncludeGraph, linked_sources
from hipest.rules.ruleset import RuleSet


def resolve_project(
    sized: Mapping[str, Facts],
    context: Mapping[str, Facts],
    rules: RuleSet,
    macros: FileMacros,
    builds: BuildFiles,
    include_dirs: Sequence[str],
    built: Collection[str],
) -> Project:
    """With `built`, the files of a build, only those and the headers that they include are sized."""
    sources, numbers = linked_sources(sized, context, include_dirs, rules)
    sources = with_run_time_kernels(sources, builds, rules)
    sources, shadow_folders = with_shadows(sources, builds, rules)
    sources, forced = with_forced_headers(sources, builds)
    sources = with_converters(with_own_cures(sources), builds)
    graph = IncludeGraph(sources, rules)
    if built:
        compiled = union(graph.written.closure[numbers[path]] for path in built if path in numbers)
        sources = [replace(each, sized=each.sized and numbers[each.path] in compiled) for each in sources]

    given = macros("")
    found = find_switches(sources, builds, rules)
    switches = [each for each in found if given.get(each.name, (each.value,)) == (each.value,)]
    vendors = vendor_words(sources, switches, builds, rules)
    units, cut_short = decide_branches(sources, graph, macros, vendors, rules)
    certain, possible = graph.visible(units)
    units = _with_hip_in_sight(units, certain, rules)
    project = Project(
        rules, units, MappingProxyType(numbers), certain, possible, graph.written, cut_short=cut_short
    )

    roots = amd_roots(project, builds, switches)
    replacements, left_out = find_replacements(project, builds) if roots else ({}, {})
    if replacements:
        units = graph.with_unreached([replace(u, replaced_by=replacements.get(u.number)) for u in units])
        certain, possible = graph.visible(units)
        project = project._replace(units=units, certain=certain, possible=possible)
    support = amd_support(project, builds, roots, switches, forced, shadow_folders)
    return project._replace(amd=amd_build(project, builds, roots, left_out, support))


def _with_hip_in_sight(units: Sequence[Unit], certain: Visibility, rules: RuleSet) -> tuple[Unit, ...]:
    hip = BitMap(
        unit.number
        for unit in units
        if unit.extension in rules.words["hip_extensions"]
        or any(arm.uses_hip and unit.state(n) == State.ON for n, arm in enumerate(unit.facts.branches))
    )
    return tuple(replace(unit, sees_hip=hip.intersect(certain.always[unit.number])) for unit in units)
