"""Joins what the stages of a scan found into a result."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hipest import plan, pricing, scope
from hipest.classify.judge import Judge
from hipest.classify.libraries import LibraryUses
from hipest.classify.project import Classified
from hipest.classify.routes import Routes
from hipest.config import Settings
from hipest.discover import Listing, Tree
from hipest.ecosystem.knowledge import package_rule
from hipest.ecosystem.survey import Survey
from hipest.facts import Facts
from hipest.inputs import Inputs
from hipest.model import (
    SCHEMA_VERSION,
    Advisory,
    Library,
    LibraryUnit,
    NotSized,
    Result,
    Revision,
    RuleInfo,
    Scenario,
    Skipped,
    Yardstick,
)
from hipest.plan.grade import grade
from hipest.plan.libraries import MISSING_LIBRARY, as_advisory
from hipest.resolve.hints import unknown_switches
from hipest.resolve.project import Project
from hipest.rules import schema
from hipest.suppress import Suppressions
from hipest.version import __version__


class Found(NamedTuple):
    """What was read."""

    tree: Tree
    revision: Revision | None
    listing: Listing
    skipped: list[Skipped]
    survey: Survey
    copies: Mapping[str, schema.Library]
    context: Mapping[str, Facts]
    inputs: Inputs


class Stages(NamedTuple):
    """That, and what was made of it."""

    found: Found
    project: Project
    routes: Routes
    suppressions: Suppressions
    classified: Classified


def result(stages: Stages, measure: Yardstick, others: Sequence[Judge]) -> Result:
    tree, project, rules = stages.found.tree, stages.project, stages.project.rules
    sites = stages.classified.sites()
    counts = Counter(site.library for site in sites if site.verdict in ("auto", "manual"))
    found = _libraries(stages, stages.classified.libraries, measure.library_unit)
    libraries = tuple(replace(library, sites=counts[library.name]) for library in found)
    advisories = _advisories(stages, libraries)
    used = (rules.rules[name] for name in sorted({site.rule for site in sites}))
    infos = tuple(RuleInfo(r.id, r.title, r.source, r.group, r.kernel_work, r.redesign) for r in used)
    hints = (*stages.routes.hints, *unknown_switches(project), *stages.suppressions.problems())

    modules = scope.submodules(tree)
    peripheral = {library.name for library in rules.data.library if library.peripheral}
    word, reason = grade(sites, libraries, infos, advisories, peripheral)
    blank = empty(tree, measure, stages.found.revision)
    unpriced = replace(
        blank,
        summary=replace(blank.summary, grade=word, grade_reason=reason),
        libraries=libraries,
        advisories=advisories,
        sites=sites,
        rules=infos,
        files=scope.source_files(project, modules),
        other_files=stages.found.survey.other_files,
        scenarios=tuple(_scenario(stages, judge, measure.library_unit) for judge in others),
        not_sized=_not_sized(stages.found, project, modules),
        skipped=tuple(stages.found.skipped),
        hints=hints,
    )
    return plan.priced(unpriced, measure.rates)


def empty(tree: Tree, measure: Yardstick, revision: Revision | None) -> Result:
    return Result(
        schema_version=SCHEMA_VERSION,
        project=os.fsencode(tree.root.name).decode(errors="backslashreplace"),
        prefix=tree.prefix,
        revision=revision,
        yardstick=measure,
        summary=pricing.price(rates=measure.rates),
        libraries=(),
        sites=(),
        rules=(),
        files=(),
        skipped=(),
    )


def _not_sized(found: Found, project: Project, modules: list[str]) -> tuple[NotSized, ...]:
    listed = [*scope.not_sized(project, found.listing, modules, found.copies), *found.survey.not_sized]
    listed += [NotSized("unread", entry.file, entry.reason) for entry in found.skipped]
    more = list(scope.context_headers(found.tree, found.context, found.inputs.include_dirs))
    if found.inputs.build.macros:
        with_kernels = [path for path, facts in found.survey.sources.items() if facts.embedded]
        candidates = [*filter(found.inputs.is_c_family, found.listing.files), *with_kernels]
        more[:0] = scope.unbuilt_files(project, candidates)
    return scope.joined(listed, more)


def yardstick(settings: Settings, judge: Judge, tree: Tree, include_dirs: Sequence[str]) -> Yardstick:
    return Yardstick(
        tool_version=__version__,
        rules_digest=judge.rules.digest,
        rocm=judge.release,
        target=judge.target.name,
        wave_size=judge.target.wave_size,
        rates=settings.rates,
        library_unit=settings.library_unit,
        route=settings.route,
        defines=settings.defines,
        undefines=settings.undefines,
        include_dirs=tuple(include_dirs),
        paths=tuple((tree.prefix + start).rstrip("/") or "." for start in tree.starts),
        exclude=settings.exclude,
        ignore=tuple(map(str, settings.ignore)),
        compile_commands=settings.compile_commands is not None,
    )


def alternatives(judge: Judge) -> list[Judge]:
    """The same release on a GPU of the other wave size, and the same GPU on the newest release."""
    rules = judge.rules
    targets = [
        t for t in map(rules.target, rules.data.typical_targets) if t.wave_size != judge.target.wave_size
    ]
    newer = [release for release in rules.releases[-1:] if release != judge.release]
    return [Judge(rules, t, judge.release) for t in targets] + [Judge(rules, judge.target, r) for r in newer]


def _scenario(stages: Stages, judge: Judge, unit: LibraryUnit) -> Scenario:
    verdicts, uses = stages.classified.what_if(stages.routes.judges(judge))
    units = sum(library.units for library in _libraries(stages, uses, unit))
    target = judge.target
    return Scenario(
        target.name, target.wave_size, judge.release, verdicts["auto"], verdicts["manual"], units, 0
    )


def _libraries(stages: Stages, uses: LibraryUses, unit: LibraryUnit) -> list[Library]:
    """Each library once, whether C++ uses it, a copy is in the tree, or a package or link flag names it."""
    for path, library in stages.found.copies.items():
        uses.add(library, path, 1)
    by_name = {library.name: library for library in uses.records(unit)}
    for other in stages.found.survey.libraries:
        if _suppressed(stages, other) is None:
            by_name.setdefault(other.name, replace(other, units=int(other.missing)))
    return [by_name[name] for name in sorted(by_name, key=str.lower)]


def _suppressed(stages: Stages, use: Library) -> str | None:
    """Why one import, requirement or link flag is not to be charged, if it is not."""
    if not (use.missing and stages.suppressions):
        return None
    lines, rules = range(use.line, use.line + 1), (MISSING_LIBRARY, package_rule(use.name))
    return next(filter(None, [stages.suppressions.reason(use.file, lines, rule) for rule in rules]), None)


def _advisories(stages: Stages, libraries: Sequence[Library]) -> tuple[Advisory, ...]:
    reason = stages.suppressions.reason
    marked = [
        replace(a, suppressed=reason(a.file, range(a.line, a.line + 1), a.rule))
        for a in stages.found.survey.advisories
    ]
    # A library that is suppressed at every use stays in sight, as a suppressed site does.
    listed = {library.name for library in libraries}
    for use in stages.found.survey.libraries:
        if use.name not in listed:
            listed.add(use.name)
            marked.append(as_advisory(use, _suppressed(stages, use)))
    return tuple(sorted(marked, key=lambda a: (a.file, a.line, a.rule, a.message)))
