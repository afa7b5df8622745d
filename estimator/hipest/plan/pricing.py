"""The cost model: how often each rate is charged, times the rates.

Everything is summed in whole seconds, so that no total drifts.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from hipest.errors import HipestError
from hipest.model import Charges, Rates, Scenario, Site, Summary
from hipest.model.price import HOUR, MINUTE, Cost, RuleCounts, UnitRate, default_rates, rule_counts
from hipest.model.result import Point

_Key = TypeVar("_Key")


class Prices:
    def __init__(self, rates: Rates) -> None:
        self.rates = rates
        self.units = (
            UnitRate("auto_minutes", rates.auto_minutes, MINUTE),
            UnitRate("manual_minutes", rates.manual_minutes, MINUTE),
            UnitRate("library_hours", rates.library_hours, HOUR),
            *(UnitRate(f"rules.{rule}", minutes, MINUTE) for rule, minutes in rates.rules.items()),
        )

    def of(self, charges: Charges) -> Cost:
        """What `charges.by_rule` does not account for costs the usual rate."""
        auto = [charges.by_rule.auto.get(rule, 0) for rule in self.rates.rules]
        manual = [charges.by_rule.manual.get(rule, 0) for rule in self.rates.rules]
        own = (a + b for a, b in zip(auto, manual, strict=True))
        counts = (charges.auto - sum(auto), charges.manual - sum(manual), charges.libraries, *own)
        seconds = sum(number * unit.seconds for number, unit in zip(counts, self.units, strict=True))
        return Cost(
            charges.auto, charges.manual, charges.libraries, charges.by_rule, counts=counts, seconds=seconds
        )

    def of_sites(self, sites: Iterable[Site], libraries: int = 0) -> Cost:
        """Site by site."""
        return self.of(of_rules(rule_counts(map(attrgetter("verdict", "rule"), sites)), libraries))

    def of_fix(self, rule: str, places: int) -> Cost:
        """A fix that is made once, and repeated at the automatic rate."""
        return self.of(fixed_once((), [rule], places - 1) if places else Charges())

    def of_all(self, parts: Iterable[Charges]) -> Cost:
        auto = manual = libraries = 0
        auto_rules, manual_rules = Counter[str](), Counter[str]()
        for part in parts:
            auto, manual, libraries = auto + part.auto, manual + part.manual, libraries + part.libraries
            auto_rules.update(part.by_rule.auto)
            manual_rules.update(part.by_rule.manual)
        return self.of(Charges(auto, manual, libraries, RuleCounts(auto_rules, manual_rules)))


def of_rules(by_rule: RuleCounts, libraries: int = 0) -> Charges:
    return Charges(sum(by_rule.auto.values()), sum(by_rule.manual.values()), libraries, by_rule)


def charges_by(key: Callable[[Site], _Key], sites: Iterable[Site]) -> dict[_Key, Charges]:
    """The automatic and manual sites of each key, site by site."""
    found: dict[_Key, RuleCounts] = defaultdict(lambda: RuleCounts({}, {}))
    priced = ((key(site), site.verdict, site.rule) for site in sites if site.verdict in ("auto", "manual"))
    for (label, verdict, rule), number in Counter(priced).items():
        (found[label].auto if verdict == "auto" else found[label].manual)[rule] = number
    return {label: of_rules(by_rule) for label, by_rule in found.items()}


def fixed_once(auto: Iterable[str], fixes: Iterable[str], repeats: int, libraries: int = 0) -> Charges:
    """From the rule of each automatic site and of each fix, and how often a fix is repeated."""
    by_rule = rule_counts([*(("auto", rule) for rule in auto), *(("manual", rule) for rule in fixes)])
    return Charges(sum(by_rule.auto.values()) + repeats, sum(by_rule.manual.values()), libraries, by_rule)


def whole(counts: Summary | Scenario | Point) -> Charges:
    """Of its `minutes`."""
    return Charges(counts.auto_sites, counts.manual_sites, counts.library_units, counts.by_rule)


def grouped(summary: Summary) -> Charges:
    """Of `summary.grouped_minutes`."""
    repeats = summary.manual_sites - summary.work_items
    by_rule = RuleCounts(summary.by_rule.auto, summary.by_rule.work_items)
    return Charges(summary.auto_sites + repeats, summary.work_items, summary.library_units, by_rule)


def by_hand(summary: Summary) -> Charges:
    """Of `summary.by_hand_minutes`."""
    sites = summary.auto_sites + summary.manual_sites
    return Charges(0, sites, summary.library_units, RuleCounts(manual=summary.by_rule.manual))


def priced_summary(summary: Summary, prices: Prices) -> Summary:
    """With each figure that follows from its counts. That after `hipest fix` needs the sites."""
    by_rule, first_port = summary.by_rule, summary.first_port_charges
    total, unaided = prices.of(whole(summary)), prices.of(by_hand(summary))
    return replace(
        summary,
        auto_minutes=prices.of(Charges(summary.auto_sites, 0, 0, RuleCounts(auto=by_rule.auto))).minutes,
        manual_minutes=prices.of(Charges(0, total.manual, 0, RuleCounts(manual=by_rule.manual))).minutes,
        library_minutes=prices.of(Charges(libraries=total.libraries)).minutes,
        minutes=total.minutes,
        hours=total.hours,
        person_days=round(total.seconds / HOUR / prices.rates.hours_per_day, 2),
        by_hand_minutes=unaided.minutes,
        by_hand_ratio=round(total.seconds / unaided.seconds, 4) if unaided.seconds else None,
        grouped_minutes=prices.of(grouped(summary)).minutes,
        setup_minutes=prices.of(summary.setup_charges or Charges()).minutes,
        first_port_minutes=first_port and prices.of(first_port).minutes,
    )


def price(
    auto: int = 0,
    manual: int = 0,
    libraries: int = 0,
    rates: Rates | None = None,
    *,
    work_items: int | None = None,
    by_rule: RuleCounts | None = None,
) -> Summary:
    """Price counts of sites and of libraries with no HIP equivalent.

    Unless `work_items` says how the manual sites group, each is a work item of its own. Rates for single
    rules apply to the sites that `by_rule` accounts for.
    """
    if min(auto, manual, libraries) < 0:
        raise HipestError("a count cannot be negative")
    by_rule = by_rule or RuleCounts()
    if work_items is None:
        work_items, by_rule = manual, replace(by_rule, work_items=by_rule.manual)
    counts = Summary(
        auto_sites=auto,
        manual_sites=manual,
        missing_libraries=libraries,
        library_units=libraries,
        work_items=work_items,
        by_rule=by_rule,
        auto_minutes=0,
        manual_minutes=0,
        library_minutes=0,
        minutes=0,
        hours=0,
        person_days=0,
        by_hand_minutes=0,
        by_hand_ratio=None,
        grouped_minutes=0,
    )
    return priced_summary(counts, Prices(rates or default_rates()))
