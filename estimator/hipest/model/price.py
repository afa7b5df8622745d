"""Rates, and what counts cost at them."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, convert

from hipest.model.findings import Verdict
from hipest.util import bundled
from hipest.util.files import read_toml

Rate = Annotated[float, Meta(ge=0, le=1e6)]
Grade = Literal["ported", "mechanical", "kernel-work", "redesign", "not-sized"]
LibraryUnit = Literal["library", "function"]
MINUTE, HOUR = 60, 3600
"""In seconds."""


class Rates(Struct, frozen=True, omit_defaults=True):
    """What each unit of work costs. These are assumptions, not measurements."""

    auto_minutes: Rate
    manual_minutes: Rate
    library_hours: Rate
    hours_per_day: Annotated[float, Meta(ge=0.1, le=24)]
    rules: dict[str, Rate] = {}
    """Minutes for a site or setup edit of these rules, in place of the automatic or manual rate."""

    def __hash__(self) -> int:
        return hash((self.auto_minutes, self.manual_minutes, self.library_hours))


def default_rates() -> Rates:
    return convert(read_toml(bundled.RULES / "rates.toml"), Rates)


class RuleCounts(Struct, frozen=True, omit_defaults=True):
    """How often each rule is charged, so that counts can be priced again with rates for single rules."""

    auto: dict[str, int] = {}
    manual: dict[str, int] = {}
    work_items: dict[str, int] = {}
    setup_edits: dict[str, int] = {}

    def __hash__(self) -> int:
        return hash(frozenset(self.manual.items()))


def rule_counts(charged: Iterable[tuple[Verdict, str]]) -> RuleCounts:
    """From the verdict and rule of each site."""
    counts = sorted(Counter(charged).items())
    auto, manual = ({rule: n for (verdict, rule), n in counts if verdict == v} for v in ("auto", "manual"))
    return RuleCounts(auto, manual)


class Charges(Struct, frozen=True):
    """How often each rate is charged in a grouped figure."""

    auto: int = 0
    """Automatic sites, and the sites and setup edits that repeat a fix."""
    manual: int = 0
    """Work items and setup items."""
    libraries: int = 0
    by_rule: RuleCounts = RuleCounts()


class UnitRate(NamedTuple):
    """One of the rates that work is charged at."""

    name: str
    """The setting: `manual_minutes`, or `rules.inline-ptx`."""
    given: float
    unit: int
    """The seconds in the setting's unit."""

    @property
    def seconds(self) -> int:
        return round(self.unit * self.given)

    def __str__(self) -> str:
        """As it is charged, which is in whole seconds. So a count times this is the time beside it."""
        if 100 * self.seconds % self.unit == 0:
            return f"{self.seconds / self.unit:.10g} {'h' if self.unit == HOUR else 'min'}"
        parts = {"h": self.seconds // HOUR, "min": self.seconds // MINUTE % 60, "s": self.seconds % 60}
        return " ".join(f"{number} {unit}" for unit, number in parts.items() if number)


class Cost(Charges, frozen=True, kw_only=True):
    """Charges with their price."""

    counts: tuple[int, ...]
    """How often each of `Prices.units` is charged. With these, a page can follow edited rates."""
    seconds: int

    @property
    def minutes(self) -> float:
        return round(self.seconds / MINUTE, 4)

    @property
    def hours(self) -> float:
        return round(self.seconds / HOUR, 2)

    @property
    def is_work(self) -> bool:
        """Whether any rate is charged, be it a rate of zero."""
        return any(self.counts)


class Summary(Struct, frozen=True, kw_only=True):
    """The counts and their price. `minutes` is the sum of the three parts, exactly."""

    auto_sites: int
    manual_sites: int
    missing_libraries: int
    library_units: int
    """How often the library rate is charged: `missing_libraries`, unless the unit is the function."""
    review_sites: int = 0
    ported_sites: int = 0
    suppressed_sites: int = 0
    """They are among the review sites."""
    auto_minutes: float
    manual_minutes: float
    library_minutes: float
    minutes: float
    hours: float
    person_days: float
    by_hand_minutes: float
    """What the same work would cost with no HIPIFY."""
    by_hand_ratio: float | None
    work_items: int
    grouped_minutes: float
    """Each fix made once: in each work item, the sites after the first cost the automatic rate."""
    setup_edits: int = 0
    setup_minutes: float = 0
    """Edits to build files, requirements and containers, grouped as work items are. Not part of `minutes`."""
    setup_charges: Charges | None = None
    """Null where there are only counts."""
    grade: Grade | None = None
    """Null where there are only counts, or no GPU code."""
    grade_reason: str | None = None
    first_port_minutes: float | None = None
    """The required components: one fix for each work item, their libraries and their setup edits.
    Null where there are only counts, and in a result stored without components."""
    first_port_site_minutes: float | None = None
    """The upper end of that range: the same, with each site at its own rate."""
    first_port_after_fix_minutes: float | None = None
    """What `hipest fix` leaves of `first_port_minutes`. Null in a result stored without it."""
    first_port_floor_minutes: float | None = None
    """Null unless a redesign, or code that was not sized, leaves no figure to plan by: then the least that
    the rest of the first port costs."""
    first_port_charges: Charges | None = None
    first_port_grade: Grade | None = None
    first_port_reason: str | None = None
    after_fix_minutes: float | None = None
    """`minutes` without the fixable sites. Null where there are only counts, or no site says what it is."""
    by_rule: RuleCounts = RuleCounts()


class Estimate(Struct, frozen=True):
    """What `hipest estimate` gives: a price for counts alone."""

    schema_version: int
    rates: Rates
    summary: Summary
