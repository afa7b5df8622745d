"""Several projects, priced alike and ranked, and what they have in common."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hipest.model import SCHEMA_VERSION, Rates, Result
from hipest.model.findings import MISSING_LIBRARY
from hipest.model.price import Summary
from hipest.model.result import NotSized, Revision, Yardstick
from hipest.plan.breakdown import fix_for
from hipest.plan.estimate import priced
from hipest.plan.figures import Figures, Row
from hipest.plan.first_port import Range
from hipest.plan.pricing import Prices
from hipest.util.groups import group_by


class PortfolioProject(Struct, frozen=True, kw_only=True):
    project: str
    """Its name, or its path where two have one name."""
    path: str
    """The folder or stored result, as it was given."""
    revision: Revision | None
    yardstick: Yardstick
    summary: Summary
    repriced: bool
    """It was made with other rates, and is shown at the portfolio's."""
    differences: tuple[str, ...]
    """The settings in which it differs from the others, and which pricing cannot make up for."""
    not_sized: tuple[NotSized, ...]
    skipped_files: int


class FailedProject(Struct, frozen=True):
    path: str
    reason: str


class Shared(Struct, frozen=True):
    """A library or a cause of manual work that several projects have."""

    name: str
    """The library's name, or the rule's id."""
    title: str
    fix: str
    projects: tuple[str, ...]
    manual_sites: int
    minutes: float
    """In all of them together, by the formula."""


class Portfolio(Struct, frozen=True, kw_only=True):
    """What `hipest portfolio` gives."""

    schema_version: int
    rates: Rates
    target: str
    rocm: str
    minutes: float
    first_port_minutes: float | None
    after_fix_minutes: float | None
    """Like `first_port_minutes`, null where a stored result is too old to have the figure."""
    projects: tuple[PortfolioProject, ...]
    """The dearest first: as a whole, unless they were ranked by the first port."""
    failed: tuple[FailedProject, ...]
    shared_libraries: tuple[Shared, ...]
    shared_causes: tuple[Shared, ...]


_COMPARED = {
    "target": "for {}",
    "rocm": "for ROCm {}",
    "library_unit": "library rate charged for each {}",
    "tool_version": "made by hipest {}",
    "rules_digest": "other rules",
}
"""The settings that should be the same for all. Macros, paths and excludes are each project's own."""


class Ranking(NamedTuple):
    portfolio: Portfolio
    tables: dict[str, tuple[Row, Row]]
    """By project: the first port and the whole, as in its own report."""
    totals: tuple[Row, Row]
    by_first_port: list[PortfolioProject]


def portfolio(
    results: Mapping[str, Result],
    failed: Sequence[FailedProject],
    rates: Rates,
    asked: Mapping[str, str],
    rank_by: str = "whole",
) -> Ranking:
    """`results` are by path. A setting that is not `asked` for is compared with the commonest."""
    usual = {
        setting: Counter(getattr(r.yardstick, setting) for r in results.values()).most_common(1)[0][0]
        for setting in _COMPARED
    } | dict(asked)
    names = Counter(result.project for result in results.values())
    by_name, projects = {}, []
    for path, stored in results.items():
        name = stored.project if names[stored.project] == 1 and stored.project not in results else path
        by_name[name] = result = stored if stored.yardstick.rates == rates else priced(stored, rates)
        own = {setting: getattr(result.yardstick, setting) for setting in _COMPARED}
        projects.append(
            PortfolioProject(
                project=name,
                path=path,
                revision=result.revision,
                yardstick=result.yardstick,
                summary=result.summary,
                repriced=result is not stored,
                differences=tuple(_COMPARED[key].format(own[key]) for key in own if own[key] != usual[key]),
                not_sized=result.not_sized,
                skipped_files=len(result.skipped),
            )
        )
    projects.sort(key=lambda project: (-project.summary.minutes, project.project))
    figures = {name: Figures(result) for name, result in by_name.items()}
    by_first_port = sorted(
        projects, key=lambda project: figures[project.project].first.now.rank, reverse=True
    )
    projects = by_first_port if rank_by == "first-port" else projects
    ranked = [project.project for project in projects]
    causes = _shared(row for name in ranked for row in _causes(name, by_name[name]))
    sites = (site for result in by_name.values() for site in result.sites if site.verdict == "manual")
    manual = group_by(lambda site: site.rule, sites)
    record = Portfolio(
        schema_version=SCHEMA_VERSION,
        rates=rates,
        target=usual["target"],
        rocm=usual["rocm"],
        minutes=round(sum(project.summary.minutes for project in projects), 4),
        first_port_minutes=_total([project.summary.first_port_minutes for project in projects]),
        after_fix_minutes=_total([project.summary.after_fix_minutes for project in projects]),
        projects=tuple(projects),
        failed=tuple(failed),
        shared_libraries=_shared(row for name in ranked for row in _libraries(name, by_name[name])),
        shared_causes=tuple(replace(each, fix=fix_for(manual[each.name])) for each in causes),
    )
    tables = {name: (figures[name].first, figures[name].whole) for name in ranked}
    first, whole = (_sum(rows, Prices(rates)) for rows in zip(*tables.values(), strict=True))
    return Ranking(record, tables, (first, whole), by_first_port)


def _sum(rows: Sequence[Row], prices: Prices) -> Row:
    def total(ranges: Sequence[Range]) -> Range:
        low, high = prices.of_all(each.low for each in ranges), prices.of_all(each.high for each in ranges)
        return Range(low, high, "unpriced work" if any(each.beyond for each in ranges) else "")

    left = [row.after_fix for row in rows if row.after_fix]
    return Row(
        rows[0].label, total([row.now for row in rows]), total(left) if len(left) == len(rows) else None, None
    )


def _total(figures: Sequence[float | None]) -> float | None:
    return None if None in figures else round(sum(filter(None, figures)), 4)


def _libraries(project: str, result: Result) -> Iterable[Shared]:
    """Those that call for a decision, because HIP has no equivalent."""
    manual = Counter(site.library for site in result.sites if site.verdict == "manual")
    for used in (used for used in result.libraries if used.missing):
        yield Shared(used.name, used.name, used.fix, (project,), manual[used.name], used.saved_minutes)


def _causes(project: str, result: Result) -> Iterable[Shared]:
    titles, prices = {rule.id: rule.title for rule in result.rules}, Prices(result.yardstick.rates)
    manual = (site for site in result.sites if site.verdict == "manual" and site.rule != MISSING_LIBRARY)
    for rule, sites in group_by(lambda site: site.rule, manual).items():
        minutes = prices.of_sites(sites).minutes
        yield Shared(rule, titles.get(rule, rule), "", (project,), len(sites), minutes)


def _shared(rows: Iterable[Shared]) -> tuple[Shared, ...]:
    """Joins the rows of single projects. What two or more have is kept, the most widespread first."""
    shared = [
        replace(
            group[0],
            projects=tuple(name for row in group for name in row.projects),
            manual_sites=sum(row.manual_sites for row in group),
            minutes=round(math.fsum(row.minutes for row in group), 4),
        )
        for group in group_by(lambda row: row.name, rows).values()
        if len(group) > 1
    ]
    return tuple(sorted(shared, key=lambda entry: (-len(entry.projects), -entry.minutes, entry.name)))
