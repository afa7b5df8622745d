"""The cost model: how often each rate is charged, times the rates.

Everything is summed in whole seconds, so that no total drifts.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from hipest.errors import HipestError
from hipest.model import Charges, Rates, Scenario, Site, Summary
from hipest.model.price import HOUR, MINUTE, Cost, RuleCounts, UnitRate, default_rates, rule_counts
from hipest.model.result import Point
from hipest.util.groups import group_by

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
        """Each site at its own rate, with no fix shared."""
        return self.of(of_rules(rule_counts(map(attrgetter("verdict", "rule"), sites)), libraries))

    def of_sites_by(self, key: Callable[[Site], _Key], sites: Iterable[Site]) -> dict[_Key, Cost]:
        """For each key that has automatic or manual sites."""
        groups = group_by(key, (site for site in sites if site.verdict in ("auto", "manual")))
        return {label: self.of_sites(group) for label, group in groups.items()}

    def of_fix(self, rule: str, places: int) -> Cost:
        """A fix that is made once, and repeated at the automatic rate."""
        return self.of(fixed_once([rule], places) if places else Charges())

    def of_libraries(self, units: int) -> Cost:
        return self.of(Charges(libraries=units))

    def of_all(self, parts: Iterable[Charges]) -> Cost:
        return self.of(total(parts))


def total(parts: Iterable[Charges]) -> Charges:
    auto = manual = libraries = 0
    auto_rules, manual_rules = Counter[str](), Counter[str]()
    for part in parts:
        auto, manual, libraries = auto + part.auto, manual + part.manual, libraries + part.libraries
        auto_rules.update(part.by_rule.auto)
        manual_rules.update(part.by_rule.manual)
    by_rule = RuleCounts(dict(sorted(auto_rules.items())), dict(sorted(manual_rules.items())))
    return Charges(auto, manual, libraries, by_rule)


def of_rules(by_rule: RuleCounts, libraries: int = 0) -> Charges:
    return Charges(sum(by_rule.auto.values()), sum(by_rule.manual.values()), libraries, by_rule)


def fixed_once(fixes: Sequence[str], places: int, auto: Sequence[Site] = (), libraries: int = 0) -> Charges:
    """`fixes` has the rule of each fix. The other `places` that they cure cost the automatic rate."""
    by_rule = rule_counts([*(("auto", site.rule) for site in auto), *(("manual", rule) for rule in fixes)])
    return Charges(len(auto) + places - len(fixes), len(fixes), libraries, by_rule)


def whole(counts: Summary | Scenario | Point) -> Charges:
    """The charges behind its `minutes`."""
    return Charges(counts.auto_sites, counts.manual_sites, counts.library_units, counts.by_rule)


def grouped(summary: Summary) -> Charges:
    """The charges behind `summary.grouped_minutes`."""
    repeats = summary.manual_sites - summary.work_items
    by_rule = RuleCounts(summary.by_rule.auto, summary.by_rule.work_items)
    return Charges(summary.auto_sites + repeats, summary.work_items, summary.library_units, by_rule)


def by_hand(summary: Summary) -> Charges:
    """The charges behind `summary.by_hand_minutes`."""
    sites = summary.auto_sites + summary.manual_sites
    return Charges(0, sites, summary.library_units, RuleCounts(manual=summary.by_rule.manual))


def priced_summary(summary: Summary, prices: Prices) -> Summary:
    """The summary with its counts priced. The figure after `hipest fix` needs the sites, and is left."""
    by_rule, first_port = summary.by_rule, summary.first_port_charges
    cost, unaided = prices.of(whole(summary)), prices.of(by_hand(summary))
    return replace(
        summary,
        auto_minutes=prices.of(Charges(summary.auto_sites, 0, 0, RuleCounts(auto=by_rule.auto))).minutes,
        manual_minutes=prices.of(Charges(0, cost.manual, 0, RuleCounts(manual=by_rule.manual))).minutes,
        library_minutes=prices.of_libraries(cost.libraries).minutes,
        minutes=cost.minutes,
        hours=cost.hours,
        person_days=round(cost.seconds / HOUR / prices.rates.hours_per_day, 2),
        by_hand_minutes=unaided.minutes,
        by_hand_ratio=round(cost.seconds / unaided.seconds, 4) if unaided.seconds else None,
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
