"""What heads every report: the headline with its sum, one table of figures, and how to read it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from hipest.model import Charges, Component, Grade, NotSized, Rates, Result, Summary
from hipest.model.price import Cost, RuleCounts, UnitRate
from hipest.plan import pricing
from hipest.plan.breakdown import Breakdown
from hipest.plan.first_port import FirstPort, Range, after_fix
from hipest.plan.pricing import Prices
from hipest.util.words import and_more, count, some

WHOLE, FIRST_PORT, AFTER_FIX = "Whole project", "First working port", "After hipest fix"
INCOMPLETE, UNSIZED = "incomplete", "not sized"
_ENDS = (
    "Expect the low end if one shim or helper cures each cause, the high end if each site needs its own edit."
)
_Nouns = tuple[str, str]
"""Singular and plural."""


class Term(NamedTuple):
    """A line of a figure's sum: a count times a rate."""

    number: int
    nouns: _Nouns
    rate: UnitRate
    cost: Cost

    @property
    def label(self) -> str:
        return self.nouns[self.number != 1]


class Row(NamedTuple):
    """A row of the table of figures."""

    label: str
    now: Range
    after_fix: Range | None
    """None in a result that was stored without it."""
    grade: Grade | None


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
    def caveat(self) -> str:
        """Follows what it adds."""
        return " and a redesign" if self.grade == "redesign" else ""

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
        self._result, self.rates, self.breakdown = result, prices.units, Breakdown(result)
        self.first_port = first = FirstPort(result, self.breakdown)
        self.total = total = prices.of(pricing.whole(summary))
        self.terms = site_by_site(summary, result.yardstick.rates)
        self.setup = prices.of(summary.setup_charges or Charges())
        self.has_work = total.is_work or summary.setup_edits > 0
        self.is_unsized = not self.has_work and (summary.grade == "not-sized" or bool(result.skipped))
        """The total is zero only for want of code that could be read, and must not be shown as a time."""
        where = " in the code that was read" if result.not_sized or result.skipped else ""
        self.no_gpu_code = None if summary.grade else summary.grade_reason
        self.no_work = self.no_gpu_code or f"There is no work to price{where}."
        applies = {
            "plus an unpriced redesign": summary.grade == "redesign",
            "plus code that was not sized": summary.grade == "not-sized",
            INCOMPLETE: result.skipped,
        }
        self.caveats = [caveat for caveat, holds in applies.items() if holds]
        """What must be said beside the total."""

        beyond, left = UNSIZED if self.is_unsized else "", after_fix(result, prices)
        fixed = None if summary.after_fix_minutes is None else Range(left, left, beyond)
        self.whole = Row(WHOLE, Range(total, total, beyond), fixed, summary.grade)
        fixed = None if summary.first_port_after_fix_minutes is None else first.figure(first.left)
        label = FIRST_PORT if result.components else "With each fix made once"
        self.first = Row(label, first.figure(first.tasks), fixed, first.grade)
        if self.is_unsized:
            self.first = self.whole._replace(label=label, grade=first.grade)
        self.reason = summary.first_port_reason or summary.grade_reason or ""
        """For the first row's grade."""

        optional = (Part(p.name, [p], prices.of(p.charges), p.grade) for p in result.components if p.optional)
        self.can_wait = [part for part in optional if part.cost.is_work or part.sites]
        """The dearest first."""
        required = [part for part in result.components if not part.optional]
        self.required = Part(FIRST_PORT, required, first.total(first.tasks).low, self.first.grade)

    @property
    def finished(self) -> str:
        """The first line for a port that is finished, and else nothing."""
        summary = self._result.summary
        if self.first.grade != "ported" or not (self._result.amd_support or summary.ported_sites):
            return ""
        what = "port" if summary.grade == "ported" else FIRST_PORT.lower()
        return f"The {what} is finished: it reads as ported. Nothing was compiled or run."

    @property
    def reading(self) -> str:
        """How to use the table."""
        now, result = self.first.now, self._result
        if not result.components:
            return f"This result was stored without components. Scan again to get the {FIRST_PORT.lower()}."
        if now.beyond:
            why = self._redesign() if self.first.grade == "redesign" else "much of the code was not sized"
            floor = " The time is a floor for the rest." if now.low.is_work else ""
            return f"No figure to plan by: {why}.{floor}"
        if not now.low.is_work:
            return ""
        parts = "the required parts, with their setup" if self.can_wait else "everything, with its setup"
        use = f"It is {parts}, and may be too low." if result.skipped else f"Plan by the first port: {parts}."
        ends = "" if now.low.counts == now.high.counts else f" {_ENDS}"
        return f"{use}{ends} Testing comes on top."

    def _redesign(self) -> str:
        rewrites, lines = self.first_port.rewrites, Counter[str]()
        for each in rewrites:
            lines[each.file] += each.lines
        if not lines:
            return "part of the code must be designed anew"
        size = count(lines.total(), "line")
        if kernels := sum(each.is_kernel for each in rewrites):
            size = f"{count(kernels, 'kernel')} and {size}"
        return f"{size} to design anew, in {and_more(lines.most_common(1)[0][0], len(lines) - 1)}"


def language_size(lines: int, language: str) -> str:
    """Compiled code has no lines."""
    return f"{count(lines, 'line')} of {language}" if lines else language


def language_sizes(gaps: Iterable[NotSized]) -> list[str]:
    """How much of each language is not sized, the most first."""
    lines = Counter[str]()
    for gap in (gap for gap in gaps if gap.language):
        lines[gap.language] += gap.lines
    return [language_size(total, language) for language, total in lines.most_common()]


def site_by_site(summary: Summary, rates: Rates) -> list[Term]:
    """The sum behind `summary.minutes`: a term for each of the three rates, and for a rule with its own."""
    prices = Prices(rates)
    cost = prices.of(pricing.whole(summary))
    auto, manual, libraries, *own = cost.counts
    auto_rate, manual_rate, library_rate, *own_rates = prices.units
    sites = ("site", "sites")
    by_function = summary.library_units != summary.missing_libraries
    unit = ("library function", "library functions") if by_function else ("library", "libraries")

    def term(nouns: _Nouns, rate: UnitRate, charges: Charges, before: str = "", after: str = "") -> Term:
        one, many = (before + noun + after for noun in nouns)
        return Term(charges.auto + charges.manual + charges.libraries, (one, many), rate, prices.of(charges))

    return [
        term(sites, auto_rate, Charges(auto), "other automatic " if auto < cost.auto else "automatic "),
        term(sites, manual_rate, Charges(0, manual), "other manual " if manual < cost.manual else "manual "),
        *(
            term(sites, rate, pricing.of_rules(RuleCounts(manual={rule: number})), after=f" of {rule}")
            for rule, number, rate in zip(prices.rates.rules, own, own_rates, strict=True)
            if number
        ),
        term(unit, library_rate, Charges(0, 0, libraries), after=" with no HIP equivalent"),
    ]
