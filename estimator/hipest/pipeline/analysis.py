"""The later stages of a scan: resolve, checks, classify and plan. Each takes values and returns new ones."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import networkx  # noqa: F401 - it loads while the workers read, and not when resolve needs it
from msgspec.structs import replace

from hipest.builds.amd import BuildFiles
from hipest.builds.evaluate import Builds
from hipest.builds.record import EvaluatedBuild
from hipest.builds.setup_py import find_extensions, has_extension_script
from hipest.builds.stand_in import StandIn
from hipest.checks.hazards import finding_hazards, require_rules
from hipest.checks.setup import Outside, check_setup
from hipest.checks.setup.build_settings import harmless_registers, settings_advisories
from hipest.checks.setup.cuda_build import beside_amd_build
from hipest.checks.setup.dependencies import Dependencies
from hipest.classify.judge import Judge
from hipest.classify.project import Classified, Found
from hipest.classify.routes import Routes
from hipest.config import Settings
from hipest.cpp.program import Program
from hipest.errors import NothingToScanError
from hipest.extract.other_files import as_sources
from hipest.inputs.selection import Inputs, nothing_found
from hipest.model import NotSized, Result, Site, Skipped
from hipest.model.components import Partition, PutOff
from hipest.model.facts import Facts
from hipest.model.notes import Notes
from hipest.model.project import Project
from hipest.model.tree import Tree
from hipest.pipeline.checkouts import with_checkouts
from hipest.pipeline.reading import Files
from hipest.plan import scope
from hipest.plan.estimate import planned
from hipest.plan.evidence import Evidence
from hipest.plan.rewrites import rewrites
from hipest.resolve.amd import with_kernels_weighed
from hipest.resolve.amd.switches import macro_hints, undefined_guards
from hipest.resolve.components import find_components
from hipest.resolve.conditions.macros import fixed_macros, with_layers
from hipest.resolve.names import find_references
from hipest.resolve.project import resolve_project
from hipest.util.cache import Cache, Slot
from hipest.util.forks import MOST_FORKED_SOURCES, jobs_for
from hipest.util.progress import Progress, begin


class Job(NamedTuple):
    """One tree's files, and how to judge them."""

    tree: Tree
    files: Files
    settings: Settings
    inputs: Inputs
    judge: Judge
    outside: Callable[[str], Notes | None]
    """Reads a build file that lies above the tree."""
    others: Outside
    cache: Cache | None
    findings: Slot
    """What the checks found in the last scan, and what they read."""
    builds: Builds
    progress: Progress | None


class _Resolved(NamedTuple):
    project: Project
    build: EvaluatedBuild
    build_files: BuildFiles
    stand_in: StandIn
    sized: Mapping[str, Facts]
    submodules: list[str]
    has_extension_script: bool
    undefined: list[str]


def analyse(
    job: Job, blank: Result, errors: Sequence[Site], *, what_if: bool
) -> tuple[Result, Routes, EvaluatedBuild, list[str], StandIn]:
    """The `blank` result, filled in and planned. `errors` are those that a compiler found."""
    require_rules(job.judge.rules)
    resolved = _resolve(job)
    found, dependencies, skipped = _check(job, resolved, errors)
    if not skipped and _is_empty(job, found) and not dependencies.gaps:
        raise NothingToScanError(nothing_found(job.tree, job.files.listing))
    begin(job.progress, "Judging the sites")
    partition = _divide(job, resolved, found, dependencies)
    routes = _routes(job, resolved, partition)
    classified = Classified(found, partition, job.judge, routes, job.settings)
    unpriced = replace(
        blank,
        amd_support=resolved.project.amd.support,
        sites=classified.sites,
        libraries=classified.libraries,
        advisories=classified.advisories,
        components=classified.components,
        rewrites=rewrites(found.program, partition, classified.sites),
        hints=(
            *routes.hints,
            *resolved.build_files.hints(resolved.build),
            *partition.hints,
            *classified.cure_hints,
            *macro_hints(resolved.project),
            *classified.suppression_hints,
            *job.inputs.hints(job.files.listing),
        ),
        scenarios=tuple(map(classified.what_if, job.judge.alternatives())) if what_if else (),
        files=scope.source_files(resolved.project, resolved.submodules),
        other_files=len(job.files.notes),
        dependencies=tuple(dependencies.records),
        not_sized=(*_not_sized(job, resolved, skipped), *dependencies.gaps),
        skipped=tuple(skipped),
    )
    begin(job.progress, "Planning")
    unpriced = with_checkouts(unpriced, job.others.checkouts)
    evidence = Evidence(
        resolved.project,
        resolved.build_files,
        resolved.stand_in,
        partition,
        unpriced,
        routes.pytorch,
        classified.needing_compat,
        job.files.listing.files,
        job.files.notes.values(),
        job.files.copies,
    )
    return (
        planned(unpriced, job.judge.rules, evidence),
        routes,
        resolved.build,
        resolved.undefined,
        resolved.stand_in,
    )


def _resolve(job: Job) -> _Resolved:
    tree, files, settings, rules = job.tree, job.files, job.settings, job.judge.rules
    sized, context = files.sources.sized | as_sources(files.notes), files.sources.context
    begin(job.progress, "Evaluating the build")
    build_files = BuildFiles(job.builds, files.searched_builds, rules, settings.amd_build)
    begin(job.progress, "Following includes")
    options = [f"-D{name}" for name in settings.defines] + [f"-U{name}" for name in settings.undefines]
    has_script = has_extension_script(tree, files.notes, job.outside)
    undefined = (
        [] if has_script else _undefined_guards(job, [*sized.values(), *context.values()], build_files)
    )
    options[:0] = (f"-U{name}" for name in undefined)
    macros = with_layers(fixed_macros(rules.macros, options, files.built), sized, rules.macros.layers)
    project = resolve_project(
        sized, context, rules, macros, build_files, job.inputs.include_dirs, files.built
    )
    build, skips_kernels = job.builds.sized(project, settings.optional)
    project = with_kernels_weighed(project, skips_kernels)
    stand_in = StandIn(build_files, files.notes, files.compat, rules)
    return _Resolved(
        project, build, build_files, stand_in, sized, scope.submodules(tree), has_script, undefined
    )


def _undefined_guards(job: Job, sources: Sequence[Facts], builds: BuildFiles) -> list[str]:
    if job.settings.route == "pytorch" or any(file.builds_with_pytorch for file in job.files.notes.values()):
        return []
    given = {option.partition("=")[0] for options in job.files.built.values() for option in options}
    return [name for name in undefined_guards(sources, builds, job.judge.rules) if f"-D{name}" not in given]


def _check(
    job: Job, resolved: _Resolved, errors: Sequence[Site]
) -> tuple[Found, Dependencies, list[Skipped]]:
    files, judge, project = job.files, job.judge, resolved.project
    layer = {shim.id for shim in judge.rules.fixes.shim if shim.halves_wavefront}
    program = Program(project, has_warp_layer=any(each.shims & layer for each in files.compat.values()))
    notes = resolved.build_files.with_answers(files.notes)
    processes = jobs_for(job.settings.jobs) if len(files.sources.sized) <= MOST_FORKED_SOURCES else 1
    # What needs no hazards is done while other processes look for them.
    progress = begin(job.progress, "Checking the code")
    with finding_hazards(program, job.findings, processes, progress) as wait_for_hazards:
        advisories, named, dependencies = check_setup(
            notes,
            files.own,
            job.tree.root.name,
            job.others,
            job.settings,
            judge.rules,
            judge.target,
            judge.release,
        )
        advisories += settings_advisories(notes, program, judge.target, judge.release)
        advisories, named = beside_amd_build(advisories, named, project, resolved.stand_in, notes)
        findings, unchecked = wait_for_hazards()
    findings += harmless_registers(notes, program)
    references = find_references(program, findings)
    found = Found(
        resolved.sized, program, findings, references, advisories, named, files.copies, files.compat, errors
    )
    return found, dependencies, _once_each([*files.skipped, *unchecked])


def _once_each(skipped: list[Skipped]) -> list[Skipped]:
    by_file = groupby(sorted(set(skipped)), key=lambda entry: entry.file)
    return [Skipped(file, "; ".join(entry.reason for entry in entries)) for file, entries in by_file]


def _is_empty(job: Job, found: Found) -> bool:
    files = job.files
    anything = (files.sources.sized, files.other_languages, found.advisories, found.named)
    has_gap = any(gap.kind in ("link", "library-copy") for gap in files.passed_over)
    return not (any(anything) or has_gap or any(map(job.judge.rules.ecosystem.is_python, files.notes)))


def _divide(job: Job, resolved: _Resolved, found: Found, dependencies: Dependencies) -> Partition:
    checkouts = [PutOff(each.prefix, "", frozenset()) for each in job.others.checkouts]  # known names
    return find_components(
        job.tree,
        resolved.project,
        found.references,
        resolved.build,
        job.settings,
        resolved.submodules,
        bool(job.files.built),
        resolved.build_files.mentioned,
        [*dependencies.put_off(), *checkouts],
        dependencies.importers,
    )


def _routes(job: Job, resolved: _Resolved, partition: Partition) -> Routes:
    sources = list(filter(job.inputs.is_c_family, job.files.listing.files))
    extensions = find_extensions(job.files.notes, sources)
    declared = bool(extensions) or resolved.has_extension_script
    return Routes(resolved.project, job.settings.route, extensions, declared, partition.product)


def _not_sized(job: Job, resolved: _Resolved, skipped: Sequence[Skipped]) -> tuple[NotSized, ...]:
    files, inputs, rules = job.files, job.inputs, job.judge.rules
    used = set(scope.ignored_in_use(job.tree, files.listing, resolved.project, resolved.build.sought))
    gaps = [
        *scope.not_sized(resolved.project, files.listing, resolved.submodules, used),
        *scope.absent_sources(resolved.build_files, files.listing, resolved.submodules),
        *scope.other_languages({**resolved.sized, **files.other_languages}, rules),
        *scope.python_kernels(files.notes, rules),
        *scope.unread(skipped),
        *scope.unparsed(files.notes),
        *files.passed_over,
    ]
    with_kernels = [path for path, file in files.notes.items() if file.embedded]
    sources = [*filter(inputs.is_c_family, files.listing.files), *with_kernels]
    unbuilt = scope.unbuilt_files(resolved.project, sources) if inputs.build.macros else ()
    context = scope.context_headers(job.tree, files.sources.context, inputs.include_dirs)
    return scope.joined(gaps, [*unbuilt, *context])
