"""Fills in the figures that a result stores: its prices, and its work by scope and in the order to do it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace
from pyroaring import BitMap

from hipest.model import Rates, RuleInfo, Site, Summary
from hipest.model.result import Changes, Origin, PortStep, Result, ScopeRow, SourceFile
from hipest.model.units import union
from hipest.plan import pricing
from hipest.plan.breakdown import Breakdown
from hipest.plan.components import priced_components
from hipest.plan.evidence import Evidence
from hipest.plan.first_port import FirstPort, after_fix
from hipest.plan.grade import graded
from hipest.plan.items import itemised
from hipest.plan.pricing import Prices
from hipest.plan.steps import steps
from hipest.rules.ruleset import RuleSet
from hipest.util.graph import leaves_first

_FROM_SITES = (
    "after_fix_minutes",
    "first_port_site_minutes",
    "first_port_after_fix_minutes",
    "first_port_floor_minutes",
)
"""A baseline's sites are gone, so these cannot be priced again."""


def planned(result: Result, rules: RuleSet, evidence: Evidence) -> Result:
    """A fresh scan's findings with their rules, items, grades and prices."""
    used = (rules.rules[name] for name in sorted({site.rule for site in result.sites}))
    one_fix = rules.data.components.one_fix
    infos = tuple(
        RuleInfo(r.id, r.title, r.source, r.group, r.kernel_work, r.redesign, r.id in one_fix, r.traits)
        for r in used
    )
    result = replace(
        result,
        rules=infos,
        steps=steps(result, rules),
        summary=replace(result.summary, after_fix_minutes=0, first_port_after_fix_minutes=0),
    )
    return priced(itemised(graded(result, rules, evidence)), result.yardstick.rates)


def priced(result: Result, rates: Rates) -> Result:
    """The result at these rates. A fresh scan and `hipest report` both get their figures here."""
    prices = Prices(rates)
    result = priced_components(replace(result, yardstick=replace(result.yardstick, rates=rates)), prices)
    summary, breakdown = pricing.priced_summary(result.summary, prices), Breakdown(result)
    if summary.after_fix_minutes is not None:
        summary = replace(summary, after_fix_minutes=after_fix(result, prices).minutes)
    summary = FirstPort(result, breakdown).filled_in(summary)
    return replace(
        result,
        summary=summary,
        sites=_priced_sites(result.sites, prices),
        libraries=tuple(
            replace(row.library, minutes=row.charge.minutes, saved_minutes=row.saves.minutes)
            for row in breakdown.libraries.values()
        ),
        work_items=tuple(
            replace(r.item, minutes=r.cost.minutes, hours=r.cost.hours, grouped_minutes=r.fixed_once.minutes)
            for r in breakdown.items
        ),
        setup_items=tuple(replace(row.item, minutes=row.cost.minutes) for row in breakdown.setup),
        scope=_scope_rows(result.files, breakdown),
        port_order=_port_order(result.files, breakdown),
        scenarios=tuple(replace(s, minutes=prices.of(pricing.whole(s)).minutes) for s in result.scenarios),
        changes=result.changes and _priced_changes(result.changes, summary, prices),
    )


def _priced_sites(sites: tuple[Site, ...], prices: Prices) -> tuple[Site, ...]:
    examples = {(site.verdict, site.rule): site for site in sites}
    minutes = {kind: prices.of_sites([site]).minutes for kind, site in examples.items()}
    return tuple(replace(site, minutes=minutes[site.verdict, site.rule]) for site in sites)


def _priced_changes(changes: Changes, after: Summary, prices: Prices) -> Changes:
    before = pricing.priced_summary(changes.before, prices)
    return replace(
        changes,
        before=replace(before, **dict.fromkeys(_FROM_SITES)),
        minutes=None if changes.minutes is None else round(after.minutes - before.minutes, 4),
        new_sites=_priced_sites(changes.new_sites, prices),
        resolved_sites=_priced_sites(changes.resolved_sites, prices),
    )


def _scope_rows(files: Sequence[SourceFile], breakdown: Breakdown) -> tuple[ScopeRow, ...]:
    rows = []
    for scope in get_args(Origin):
        if chosen := [file for file in files if file.scope == scope]:
            cost, lines = breakdown.of_files(file.path for file in chosen), sum(file.lines for file in chosen)
            rows.append(ScopeRow(scope, len(chosen), lines, cost.auto, cost.manual, cost.minutes))
    return tuple(rows)


def _port_order(files: Sequence[SourceFile], breakdown: Breakdown) -> tuple[PortStep, ...]:
    """Leaves first. Files without work take no step, but pass on what they include."""
    numbers = {file.path: number for number, file in enumerate(files)}
    includes = [[numbers[path] for path in file.includes if path in numbers] for file in files]
    has_work = [file.path in breakdown.files for file in files]
    groups = leaves_first(len(files), [(a, b) for a, targets in enumerate(includes) for b in targets])

    stages = [0] * len(files)
    for group in groups:
        below = max((stages[target] for member in group for target in includes[member]), default=0)
        for member in group:
            stages[member] = below + any(has_work[other] for other in group)

    waiting: dict[int, BitMap] = defaultdict(BitMap)  # the files with work that include this one
    steps = []
    for group in reversed(groups):
        above = union(waiting.pop(member) for member in group if member in waiting)
        own = BitMap(member for member in group if has_work[member])
        for target in {target for member in group for target in includes[member]}.difference(group):
            waiting[target] |= above | own
        if own:
            paths = tuple(files[member].path for member in group if has_work[member])
            cost = breakdown.of_files(paths)
            steps.append(PortStep(paths, stages[group[0]], len(above), cost.auto, cost.manual, cost.minutes))
    return tuple(sorted(steps, key=lambda step: (step.stage, -step.unblocks, step.files)))
