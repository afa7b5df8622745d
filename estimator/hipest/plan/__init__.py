"""Everything that follows from a result's sites and rates: prices, work items, grade, scope and order."""

from collections import Counter

from msgspec.structs import replace

from hipest import pricing
from hipest.model import Library, Rates, Result
from hipest.plan.order import port_order, scope_rows
from hipest.plan.work_items import work_items


def priced(result: Result, rates: Rates) -> Result:
    """The result at these rates. A fresh scan and `hipest report` both get their figures here."""
    cost = {
        verdict: pricing.site_seconds(verdict, rates) for verdict in ("auto", "manual", "review", "ported")
    }
    each = {verdict: pricing.minutes(seconds) for verdict, seconds in cost.items()}
    sites = tuple(
        s if s.minutes == each[s.verdict] else replace(s, minutes=each[s.verdict]) for s in result.sites
    )
    counts = Counter(site.verdict for site in sites)
    by_library = Counter[str | None]()
    for site in sites:
        by_library[site.library] += cost[site.verdict]

    items = work_items(sites, result.rules, rates)
    units = sum(library.units for library in result.libraries)
    edits = sum(advisory.needs_edit and not advisory.suppressed for advisory in result.advisories)
    summary = replace(
        pricing.price(counts["auto"], counts["manual"], units, rates, work_items=len(items)),
        missing_libraries=sum(library.missing for library in result.libraries),
        review_sites=counts["review"],
        ported_sites=counts["ported"],
        suppressed_sites=sum(site.suppressed is not None for site in sites),
        setup_edits=edits,
        setup_minutes=pricing.minutes(edits * cost["manual"]),
        grade=result.summary.grade,
        grade_reason=result.summary.grade_reason,
    )
    return replace(
        result,
        yardstick=replace(result.yardstick, rates=rates),
        summary=summary,
        sites=sites,
        libraries=tuple(
            _priced_library(library, by_library[library.name], rates) for library in result.libraries
        ),
        work_items=items,
        scope=scope_rows(result.files, sites, rates),
        port_order=port_order(result.files, sites, rates),
        scenarios=tuple(
            replace(s, minutes=pricing.price(s.auto_sites, s.manual_sites, s.library_units, rates).minutes)
            for s in result.scenarios
        ),
    )


def _priced_library(library: Library, site_seconds: int, rates: Rates) -> Library:
    charge = library.units * pricing.library_seconds(rates)
    return replace(
        library, minutes=pricing.minutes(charge), saved_minutes=pricing.minutes(charge + site_seconds)
    )
