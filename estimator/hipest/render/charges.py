"""How often each rate is charged in the figures that reports show. Counts can be priced at any rates."""

from collections import Counter
from collections.abc import Iterable

from hipest.model import Charges, Rates, Result, Site, Summary, WorkItem
from hipest.model.price import RuleCounts, rule_counts
from hipest.plan import pricing


def seconds(charged: Charges, rates: Rates) -> int:
    return round(60 * pricing.charged_minutes(charged, rates))


def is_work(charged: Charges) -> bool:
    return bool(charged.auto or charged.manual or charged.libraries)


def per_rate(charged: Charges, rates: Rates) -> list[int]:
    """The count for the automatic, manual and library rates, then for each of `rates.rules`."""
    auto, manual = (
        [by_rule.get(rule, 0) for rule in rates.rules]
        for by_rule in (charged.by_rule.auto, charged.by_rule.manual)
    )
    own = (a + b for a, b in zip(auto, manual, strict=True))
    return [charged.auto - sum(auto), charged.manual - sum(manual), charged.libraries, *own]


def of_rules(by_rule: RuleCounts, libraries: int = 0) -> Charges:
    return Charges(sum(by_rule.auto.values()), sum(by_rule.manual.values()), libraries, by_rule)


def of_sites(sites: Iterable[Site], libraries: int = 0) -> Charges:
    """Site by site."""
    return of_rules(rule_counts((site.verdict, site.rule) for site in sites), libraries)


def of_one_fix(rule: str, places: int) -> Charges:
    """A fix that is made once, and repeated at the automatic rate."""
    return pricing.charges((), [rule], places - 1) if places else Charges()


def of_work_items(items: Iterable[WorkItem]) -> Charges:
    """Each fixed once."""
    return combined(of_one_fix(item.rule, item.sites) for item in items)


def combined(parts: Iterable[Charges]) -> Charges:
    auto = manual = libraries = 0
    auto_rules: Counter[str] = Counter()
    manual_rules: Counter[str] = Counter()
    for part in parts:
        auto, manual, libraries = auto + part.auto, manual + part.manual, libraries + part.libraries
        auto_rules.update(part.by_rule.auto)
        manual_rules.update(part.by_rule.manual)
    return Charges(auto, manual, libraries, RuleCounts(auto_rules, manual_rules))


def whole(summary: Summary) -> Charges:
    """Of `summary.minutes`."""
    return Charges(summary.auto_sites, summary.manual_sites, summary.library_units, summary.by_rule)


def grouped(summary: Summary) -> Charges:
    """Of `summary.grouped_minutes`."""
    repeats = summary.manual_sites - summary.work_items
    by_rule = RuleCounts(summary.by_rule.auto, summary.by_rule.work_items)
    return Charges(summary.auto_sites + repeats, summary.work_items, summary.library_units, by_rule)


def after_fix(result: Result) -> Charges:
    """Of `summary.after_fix_minutes`."""
    return of_sites((site for site in result.sites if not site.fixable), result.summary.library_units)


def setup(summary: Summary) -> Charges:
    """Of `summary.setup_minutes`."""
    ungrouped = Charges(0, summary.setup_edits, 0, RuleCounts(manual=summary.by_rule.setup_edits))
    return summary.setup_charges or ungrouped


def by_hand(charged: Charges) -> Charges:
    """With no HIPIFY."""
    sites = charged.auto + charged.manual
    return Charges(0, sites, charged.libraries, RuleCounts(manual=charged.by_rule.manual))
