"""The same project under other assumptions."""

from collections import Counter

from msgspec.structs import replace

from hipest.model import Charges, Result, Scenario
from hipest.model.price import Cost, RuleCounts
from hipest.plan import pricing
from hipest.plan.pricing import Prices

_PERCENTS = (95, 85, 70, 50)


class WhatIfs:
    def __init__(self, result: Result) -> None:
        self._result, self._prices = result, Prices(result.yardstick.rates)
        self._now = pricing.whole(result.summary)
        self.by_hand = self._prices.of(pricing.by_hand(result.summary))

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
        more = Counter(scenario.by_rule.manual)
        if more.total() < scenario.manual_sites:  # a rule that it does not name may have any of the rest
            return []
        more.subtract(self._now.by_rule.manual)
        return sorted(((rule, n) for rule, n in more.items() if n), key=lambda pair: (-abs(pair[1]), pair[0]))
