"""The same project under other assumptions."""

from collections import Counter

from msgspec.structs import replace

from hipest.model import Charges, Result, Scenario
from hipest.model.price import HOUR, MINUTE, Cost, RuleCounts
from hipest.plan import pricing
from hipest.plan.first_port import FirstPort
from hipest.plan.pricing import Prices
from hipest.util.words import duration

_PERCENTS = (95, 85, 70, 50)
_MUCH = 0.25
"""Of the first port, site by site."""


class WhatIfs:
    def __init__(self, result: Result) -> None:
        self._result, self._prices = result, Prices(result.yardstick.rates)
        self._now = pricing.whole(result.summary)
        self.by_hand = self._prices.of(pricing.by_hand(result.summary))
        self.titles = {rule.id: rule.title for rule in result.rules}
        self.titles.update(pair for scenario in result.scenarios for pair in scenario.titles)

    def automatic(self) -> dict[int, Cost]:
        """If this percentage of the sites were automatic. Sites are whole, and keep their mix of rules."""
        now, cases = self._now, {}
        sites = now.auto + now.manual
        for percent in _PERCENTS:
            manual = (sites * (100 - percent) + 50) // 100
            by_rule = RuleCounts(
                {rule: n * (sites - manual) // now.auto for rule, n in now.by_rule.auto.items()},
                {rule: n * manual // now.manual for rule, n in now.by_rule.manual.items()},
            )
            cases[percent] = self._prices.of(Charges(sites - manual, manual, now.libraries, by_rule))
        return cases

    def replacements(self) -> dict[int, Cost]:
        """If this many libraries had no equivalent: none, one more or fewer, and up to half of those used."""
        missing, used = self._result.summary.missing_libraries, len(self._result.libraries)
        shares = ((used * (100 - percent) + 50) // 100 for percent in _PERCENTS)
        numbers = sorted(n for n in {0, missing - 1, missing, missing + 1, *shares} if 0 <= n <= used)
        units_each = self._now.libraries / missing if missing else 1
        return {n: self._prices.of(replace(self._now, libraries=round(n * units_each))) for n in numbers}

    def cost_of(self, scenario: Scenario) -> Cost:
        return self._prices.of(pricing.whole(scenario))

    def differing(self, scenario: Scenario) -> list[tuple[str, int]]:
        """Each rule with how many more manual sites it has there, the largest difference first."""
        if sum(scenario.by_rule.manual.values()) < scenario.manual_sites:
            return []  # a rule that it does not name may have any of the rest
        return _differing(scenario.by_rule, self._now.by_rule)

    def notable(self, first_port: FirstPort) -> str:
        """A sentence on the GPU or release that changes the first port most, if any changes it much."""
        now = self._prices.of_all(task.high for task in first_port.tasks if task.kind != "setup")
        known = [(self._prices.of(s.first_port), s) for s in self._result.scenarios if s.first_port]
        if first_port.beyond or not known:
            return ""
        cost, other = max(known, key=lambda pair: abs(pair[0].seconds - now.seconds))
        more, rules = cost.seconds - now.seconds, _differing(cost.by_rule, now.by_rule)
        if abs(more) < max(HOUR, _MUCH * now.seconds) or not rules:
            return ""
        option = (
            f"--rocm {other.rocm}"
            if other.target == self._result.yardstick.target
            else f"--target {other.target}"
        )
        change = f"{duration(abs(more) / MINUTE)} {'more' if more > 0 else 'less'}"
        return f"With `{option}` the first port is up to {change}: {self.titles[rules[0][0]]}."


def _differing(there: RuleCounts, here: RuleCounts) -> list[tuple[str, int]]:
    more = Counter(there.manual)
    more.subtract(here.manual)
    return sorted(((rule, n) for rule, n in more.items() if n), key=lambda pair: (-abs(pair[1]), pair[0]))
