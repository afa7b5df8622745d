"""Stage 6: what follows from the sites and rates, which is prices, work items, grade, scope and order."""

from collections import Counter, defaultdict
from functools import cache
from operator import attrgetter

from msgspec.structs import replace

from hipest.model import Library, Rates, Result, RuleInfo, Scenario, Site, Summary
from hipest.model.price import Charges, RuleCounts, rule_counts
from hipest.model.result import Changes
from hipest.plan import pricing
from hipest.plan.components import graded_components, priced_components
from hipest.plan.grade import grade
from hipest.plan.order import port_order, scope_rows
from hipest.plan.setup_items import setup_charges, setup_items
from hipest.plan.unsized import with_unsized_grades
from hipest.plan.work_items import work_items
from hipest.rules.ruleset import RuleSet


def planned(result: Result, rules: RuleSet) -> Result:
    """A fresh scan's findings with their rules, grade and prices."""
    used = (rules.rules[name] for name in sorted({site.rule for site in result.sites}))
    one_fix = rules.data.components.one_fix
    infos = tuple(
        RuleInfo(r.id, r.title, r.source, r.group, r.kernel_work, r.redesign, r.id in one_fix) for r in used
    )
    peripheral = {library.name for library in rules.data.library if library.peripheral}
    word, reason = grade(result.sites, result.libraries, infos, result.advisories, peripheral)
    summary = replace(result.summary, grade=word, grade_reason=reason, after_fix_minutes=0)
    result = replace(result, rules=infos, summary=summary)
    return priced(with_unsized_grades(graded_components(result, peripheral), rules), result.yardstick.rates)


def priced(result: Result, rates: Rates) -> Result:
    """The result at these rates. A fresh scan and `hipest report` both get their figures here."""
    sites = _priced_sites(result.sites, rates)
    counts = Counter(map(attrgetter("verdict"), sites))
    items = work_items(sites, result.rules, result.libraries, rates)
    setup = setup_items(result.advisories, rates)
    edits = Counter(a.rule for a in result.advisories if a.needs_edit and not a.suppressed)
    by_rule = replace(
        rule_counts(map(attrgetter("verdict", "rule"), sites)),
        work_items=dict(Counter(item.rule for item in items)),
        setup_edits=dict(edits),
    )
    counted = replace(
        result.summary,
        auto_sites=counts["auto"],
        manual_sites=counts["manual"],
        review_sites=counts["review"],
        ported_sites=counts["ported"],
        suppressed_sites=sum(site.suppressed is not None for site in sites),
        missing_libraries=sum(library.missing for library in result.libraries),
        library_units=sum(library.units for library in result.libraries),
        work_items=len(items),
        setup_edits=edits.total(),
        setup_charges=setup_charges(setup) if result.components else None,
        by_rule=by_rule,
    )
    if counted.after_fix_minutes is not None:
        left = pricing.price_sites((s for s in sites if not s.fixable), counted.library_units, rates)
        counted = replace(counted, after_fix_minutes=left.minutes)
    uses: dict[str | None, list[Site]] = defaultdict(list)
    for site in sites:
        uses[site.library].append(site)
    result = replace(
        result,
        yardstick=replace(result.yardstick, rates=rates),
        summary=_priced_summary(counted, rates),
        sites=sites,
        libraries=tuple(_priced_library(library, uses[library.name], rates) for library in result.libraries),
        work_items=items,
        setup_items=setup,
        scope=scope_rows(result.files, sites, rates),
        port_order=port_order(result.files, sites, rates),
        scenarios=tuple(_priced_scenario(scenario, rates) for scenario in result.scenarios),
    )
    result = priced_components(result)
    return replace(result, changes=result.changes and _priced_changes(result.changes, result.summary, rates))


def _priced_sites(sites: tuple[Site, ...], rates: Rates) -> tuple[Site, ...]:
    each = cache(lambda verdict, rule: pricing.minutes(pricing.site_seconds(verdict, rates, rule)))
    return tuple([replace(site, minutes=each(site.verdict, site.rule)) for site in sites])


def _priced_scenario(what_if: Scenario, rates: Rates) -> Scenario:
    counts = what_if.auto_sites, what_if.manual_sites, what_if.library_units
    return replace(what_if, minutes=pricing.price(*counts, rates, by_rule=what_if.by_rule).minutes)


def _priced_summary(counts: Summary, rates: Rates) -> Summary:
    units, items, by_rule = counts.library_units, counts.work_items, counts.by_rule
    setup = counts.setup_charges or Charges(0, counts.setup_edits, 0, RuleCounts(manual=by_rule.setup_edits))
    first_port = counts.first_port_charges
    return replace(
        pricing.price(
            counts.auto_sites, counts.manual_sites, units, rates, work_items=items, by_rule=by_rule
        ),
        missing_libraries=counts.missing_libraries,
        review_sites=counts.review_sites,
        ported_sites=counts.ported_sites,
        suppressed_sites=counts.suppressed_sites,
        setup_edits=counts.setup_edits,
        setup_minutes=pricing.charged_minutes(setup, rates),
        setup_charges=counts.setup_charges,
        first_port_minutes=first_port and pricing.charged_minutes(first_port, rates),
        first_port_charges=first_port,
        first_port_grade=counts.first_port_grade,
        first_port_reason=counts.first_port_reason,
        after_fix_minutes=counts.after_fix_minutes,
        grade=counts.grade,
        grade_reason=counts.grade_reason,
    )


def _priced_changes(changes: Changes, after: Summary, rates: Rates) -> Changes:
    before = replace(_priced_summary(changes.before, rates), after_fix_minutes=None)  # its sites are gone
    return replace(
        changes,
        before=before,
        minutes=None if changes.minutes is None else round(after.minutes - before.minutes, 4),
        new_sites=_priced_sites(changes.new_sites, rates),
        resolved_sites=_priced_sites(changes.resolved_sites, rates),
    )


def _priced_library(library: Library, sites: list[Site], rates: Rates) -> Library:
    cost = pricing.price_sites(sites, library.units, rates)
    return replace(library, minutes=cost.library_minutes, saved_minutes=cost.minutes)
