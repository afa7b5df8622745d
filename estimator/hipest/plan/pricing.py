"""The cost model. Everything is summed in whole seconds, so that no total drifts."""

from collections.abc import Iterable, Mapping
from operator import attrgetter

from hipest.errors import HipestError
from hipest.model import Rates, Site, Summary, Verdict
from hipest.model.price import Charges, RuleCounts, default_rates, rule_counts

_CHARGED_AS = attrgetter("verdict", "rule")


def site_seconds(verdict: Verdict, rates: Rates, rule: str = "") -> int:
    usual = {"auto": rates.auto_minutes, "manual": rates.manual_minutes}.get(verdict)
    return 0 if usual is None else round(60 * rates.rules.get(rule, usual))


def counted_seconds(verdict: Verdict, number: int, by_rule: Mapping[str, int], rates: Rates) -> int:
    """For `number` sites. Those that `by_rule` does not account for cost the usual rate."""
    own = {rule: by_rule[rule] for rule in rates.rules if rule in by_rule}
    at_own_rate = sum(count * site_seconds(verdict, rates, rule) for rule, count in own.items())
    return at_own_rate + (number - sum(own.values())) * site_seconds(verdict, rates)


def library_seconds(rates: Rates) -> int:
    return round(3600 * rates.library_hours)


def minutes(seconds: int) -> float:
    return round(seconds / 60, 4)


def charges(auto: Iterable[str], fixes: Iterable[str], repeats: int, libraries: int = 0) -> Charges:
    """From the rule of each automatic site and of each fix, and how often a fix is repeated."""
    by_rule = rule_counts([*(("auto", rule) for rule in auto), *(("manual", rule) for rule in fixes)])
    return Charges(sum(by_rule.auto.values()) + repeats, sum(by_rule.manual.values()), libraries, by_rule)


def charged_minutes(charged: Charges, rates: Rates) -> float:
    return price(charged.auto, charged.manual, charged.libraries, rates, by_rule=charged.by_rule).minutes


def price_sites(sites: Iterable[Site], libraries: int, rates: Rates) -> Summary:
    """Price any part of a result's sites."""
    by_rule = rule_counts(map(_CHARGED_AS, sites))
    return price(sum(by_rule.auto.values()), sum(by_rule.manual.values()), libraries, rates, by_rule=by_rule)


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
    rates, by_rule = rates or default_rates(), by_rule or RuleCounts()
    items, item_rules = (manual, by_rule.manual) if work_items is None else (work_items, by_rule.work_items)
    auto_part = counted_seconds("auto", auto, by_rule.auto, rates)
    manual_part = counted_seconds("manual", manual, by_rule.manual, rates)
    library_part = libraries * library_seconds(rates)
    total = auto_part + manual_part + library_part
    by_hand = auto * site_seconds("manual", rates) + manual_part + library_part
    grouped = counted_seconds("manual", items, item_rules, rates) + (manual - items) * site_seconds(
        "auto", rates
    )
    return Summary(
        auto_sites=auto,
        manual_sites=manual,
        missing_libraries=libraries,
        library_units=libraries,
        auto_minutes=minutes(auto_part),
        manual_minutes=minutes(manual_part),
        library_minutes=minutes(library_part),
        minutes=minutes(total),
        hours=round(total / 3600, 2),
        person_days=round(total / 3600 / rates.hours_per_day, 2),
        by_hand_minutes=minutes(by_hand),
        by_hand_ratio=round(total / by_hand, 4) if by_hand else None,
        work_items=items,
        grouped_minutes=minutes(auto_part + grouped + library_part),
        by_rule=by_rule,
    )
