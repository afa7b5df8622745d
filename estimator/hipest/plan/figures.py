"""The figures that head every report, each with its label, its sum and what must be said beside it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from hipest.model import Charges, Component, Grade, NotSized, Rates, Result, Summary
from hipest.model.price import Cost, RuleCounts, UnitRate
from hipest.plan import pricing
from hipest.plan.pricing import Prices
from hipest.util.words import count, some

WHOLE, FIRST_PORT, AFTER_FIX = "Whole project", "First working port", "After hipest fix"
INCOMPLETE, UNSIZED = "incomplete", "not sized"
_Nouns = tuple[str, str]
"""Singular and plural."""
_SITES = ("automatic site", "automatic sites"), ("manual site", "manual sites"), ("site", "sites")
_FIXES = (
    ("automatic site or repeat", "automatic sites and repeats"),
    ("distinct fix", "distinct fixes"),
    ("fix", "fixes"),
)


class Term(NamedTuple):
    """A line of a figure's sum: a count times a rate."""

    number: int
    nouns: _Nouns
    rate: UnitRate
    cost: Cost

    @property
    def label(self) -> str:
        return self.nouns[self.number != 1]


class Wording(NamedTuple):
    label: str
    noun: str
    """For a column's heading."""
    in_short: str
    """Follows the figure on the terminal."""
    use: str
    basis: str
    """With `use`: the two sentences under the figure on the HTML page."""
    covers: str
    """What the figure covers, worded to follow "It is"."""
    scope: str = ""
    """Comes before the list of what it is charged for."""
    no_parts: str = ""
    """Stands in for the parts that can wait, where there are none."""


class Figure(NamedTuple):
    words: Wording
    cost: Cost
    terms: list[Term]
    grade: Grade | None
    reason: str
    """The reason for the grade."""
    caveats: list[str]
    """What must be said beside the time."""
    is_unsized: bool
    """It is zero only for want of code that could be read, and must not be shown as a time."""


class Part(NamedTuple):
    """A row of the plan: the required components together, or one that can wait."""

    name: str
    components: list[Component]
    cost: Cost
    grade: Grade | None

    @property
    def sites(self) -> int:
        return sum(part.auto_sites + part.manual_sites for part in self.components)

    @property
    def contents(self) -> str:
        """What it is charged for."""
        numbers = {
            "work item": sum(part.work_items for part in self.components),
            "setup item": sum(part.setup_items for part in self.components),
        }
        said = [count(number, noun) for noun, number in numbers.items() if number]
        if libraries := [name for part in self.components for name in part.libraries]:
            said.append(f"replacing {some(libraries, 3)}")
        return ", ".join(said)


class Figures:
    def __init__(self, result: Result) -> None:
        summary, prices = result.summary, Prices(result.yardstick.rates)
        self._result, self._prices, self.rates = result, prices, prices.units
        total = prices.of(pricing.whole(summary))
        self.has_work = total.is_work or summary.setup_edits > 0
        where = " in the code that was read" if result.not_sized or result.skipped else ""
        self.no_gpu_code = None if summary.grade else summary.grade_reason
        self.no_work = self.no_gpu_code or f"There is no work to price{where}."

        optional = (Part(p.name, [p], prices.of(p.charges), p.grade) for p in result.components if p.optional)
        self.can_wait = [part for part in optional if part.cost.is_work]
        """The dearest first."""
        self.whole = self._figure(_WHOLE, total, _SITES, summary.grade, summary.grade_reason)
        self.planning = planning = self._planning()
        """The figure to plan by."""
        required = [part for part in result.components if not part.optional]
        self.required = Part(planning.words.label, required, planning.cost, planning.grade)

        self.setup = prices.of(summary.setup_charges or Charges())
        self.all_parts = prices.of_all([pricing.grouped(summary), self.setup])
        """The first port and all that can wait, with no fix counted twice."""
        self.cured = _cured(result)
        """Which sites `hipest fix` cures. Empty if none, and then `after_fix` is not worth showing."""
        self.after_fix = after_fix(result, prices)

    def _planning(self) -> Figure:
        summary, prices = self._result.summary, self._prices
        if summary.first_port_charges is None:
            cost = prices.of(pricing.grouped(summary))
            return self._figure(_UNDIVIDED, cost, _FIXES, summary.grade, summary.grade_reason)
        words, cost = _first_port(bool(self.can_wait)), prices.of(summary.first_port_charges)
        return self._figure(words, cost, _FIXES, summary.first_port_grade, summary.first_port_reason)

    def _figure(
        self, words: Wording, cost: Cost, nouns: tuple[_Nouns, ...], grade: Grade | None, reason: str | None
    ) -> Figure:
        is_incomplete = bool(self._result.skipped)
        applies = {
            "plus an unpriced redesign": grade == "redesign",
            "plus code that was not sized": grade == "not-sized",
            INCOMPLETE: is_incomplete,
        }
        return Figure(
            words,
            cost,
            _terms(cost, self._result.summary, self._prices, nouns),
            grade,
            reason or "",
            [caveat for caveat, holds in applies.items() if holds],
            is_unsized(self.has_work, grade, is_incomplete),
        )


_WHOLE = Wording(
    label=WHOLE,
    noun="whole",
    in_short="The whole project, site by site.",
    use="Quote this for porting everything.",
    basis="It prices every site on its own.",
    covers="the whole project, site by site",
)
_UNDIVIDED = Wording(
    label=f"{WHOLE} with each fix made once",
    noun="fixed-once figure",
    in_short="Plan by this.",
    use="Plan by this if repeating a fix is cheap.",
    basis="It is the same code, with repeats at the automatic rate.",
    covers="the same code, with repeats at the automatic rate",
    scope="It assumes that repeating a fix is cheap, and leaves out the setup edits",
    no_parts=f"This result was stored without components. Scan again to get the {FIRST_PORT.lower()}.",
)
"""Stands in for the first port in a result that has no components."""


def _first_port(some_can_wait: bool) -> Wording:
    how = "each fix made once, and the setup edits"
    return Wording(
        label=FIRST_PORT,
        noun="first port",
        in_short="Plan by this.",
        use="Plan by this to get running on AMD.",
        basis=f"Only the required parts, with {how}." if some_can_wait else f"With {how}.",
        covers=f"{'the required parts' if some_can_wait else 'everything'} with {how}",
        scope=f"{'The required parts' if some_can_wait else 'Everything'}, each fix made once",
        no_parts="No part was found that can wait.",
    )


def is_unsized(has_work: bool, grade: Grade | None, is_incomplete: bool) -> bool:
    return not has_work and (grade == "not-sized" or is_incomplete)


def language_size(lines: int, language: str) -> str:
    """Compiled code has no lines."""
    return f"{count(lines, 'line')} of {language}" if lines else language


def language_sizes(gaps: Iterable[NotSized]) -> list[str]:
    """How much of each language is not sized, the most first."""
    lines = Counter[str]()
    for gap in (gap for gap in gaps if gap.language):
        lines[gap.language] += gap.lines
    return [language_size(total, language) for language, total in lines.most_common()]


def after_fix(result: Result, prices: Prices) -> Cost:
    return prices.of_sites((site for site in result.sites if not site.fixable), result.summary.library_units)


def _cured(result: Result) -> str:
    cured, summary = Counter(site.verdict for site in result.sites if site.fixable), result.summary
    counts = {
        "manual": (cured["manual"], summary.manual_sites),
        "automatic": (cured["auto"], summary.auto_sites),
    }
    shares = [
        f"all {total:,} {adjective}" if 1 < number == total else f"{number:,} of {total:,} {adjective}"
        for adjective, (number, total) in counts.items()
        if number
    ]
    return f"{' and '.join(shares)} sites" if shares else ""


def site_by_site(summary: Summary, rates: Rates) -> list[Term]:
    """The sum behind `summary.minutes`, where there are only counts."""
    prices = Prices(rates)
    return _terms(prices.of(pricing.whole(summary)), summary, prices, _SITES)


def _terms(cost: Cost, summary: Summary, prices: Prices, nouns: tuple[_Nouns, ...]) -> list[Term]:
    """A term for each of the three rates, and for each rule that is charged at a rate of its own."""
    auto, manual, libraries, *own = cost.counts
    auto_rate, manual_rate, library_rate, *own_rates = prices.units
    auto_nouns, manual_nouns, own_nouns = nouns
    by_function = summary.library_units != summary.missing_libraries
    unit = ("library function", "library functions") if by_function else ("library", "libraries")

    def term(nouns: _Nouns, rate: UnitRate, charges: Charges, before: str = "", after: str = "") -> Term:
        one, many = (before + noun + after for noun in nouns)
        return Term(charges.auto + charges.manual + charges.libraries, (one, many), rate, prices.of(charges))

    return [
        term(auto_nouns, auto_rate, Charges(auto), before="other " if auto < cost.auto else ""),
        term(manual_nouns, manual_rate, Charges(0, manual), before="other " if manual < cost.manual else ""),
        *(
            term(own_nouns, rate, pricing.of_rules(RuleCounts(manual={rule: number})), after=f" of {rule}")
            for rule, number, rate in zip(prices.rates.rules, own, own_rates, strict=True)
            if number
        ),
        term(unit, library_rate, Charges(0, 0, libraries), after=" with no HIP equivalent"),
    ]
