"""The result of a scan. Every report, diff and trend is made from this and from nothing else."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

SCHEMA_VERSION = 1

Verdict = Literal["auto", "manual", "review", "ported"]
Kind = Literal["call", "launch", "include", "name", "hazard"]
Rate = Annotated[float, Meta(ge=0, le=1e6)]


class Rates(Struct, frozen=True):
    """What each unit of work costs. These are assumptions, not measurements."""

    auto_minutes: Rate
    manual_minutes: Rate
    library_hours: Rate
    hours_per_day: Annotated[float, Meta(ge=0.1, le=24)]


class Site(Struct, frozen=True, gc=False):
    """One place in written source that a port touches."""

    file: str
    line: int
    end_line: int
    column: int
    """Counted in characters, from 1."""
    symbol: str
    hip: str | None
    """What HIPIFY writes."""
    kind: Kind
    verdict: Verdict
    breaks: Literal["build", "results"] | None
    rule: str
    cause: str
    """What the verdict is about: the symbol, or one of the call's arguments."""
    reason: str
    fix: str | None
    cured_in: str | None
    """The first ROCm release in which a manual site is manual no more."""
    library: str | None
    function: str | None
    snippet: str | None
    minutes: float


class Library(Struct, frozen=True):
    """An NVIDIA library that the project uses."""

    name: str
    relation: Literal["hipify", "drop-in", "different-api", "none"]
    counterpart: str | None
    missing: bool
    """It has no HIP equivalent, and so costs the library rate."""
    sites: int
    file: str
    line: int
    """With `file`: the first use."""
    note: str
    minutes: float


class Summary(Struct, frozen=True):
    """The counts and their price. `minutes` is the sum of the three parts, exactly."""

    auto_sites: int
    manual_sites: int
    missing_libraries: int
    review_sites: int
    ported_sites: int
    auto_minutes: float
    manual_minutes: float
    library_minutes: float
    minutes: float
    hours: float
    person_days: float
    by_hand_minutes: float
    """What the same work would cost with no HIPIFY."""
    by_hand_ratio: float | None


class RuleInfo(Struct, frozen=True):
    """A rule that some site of the result refers to."""

    id: str
    title: str
    source: str
    group: Literal["symbol", "function", "rule"]
    kernel_work: bool
    redesign: bool


class SourceFile(Struct, frozen=True):
    path: str
    lines: int
    includes: tuple[str, ...]
    """The scanned files that it includes in the AMD build."""


class Skipped(Struct, frozen=True, order=True):
    """A file or folder that should have been analysed and was not, or not fully."""

    file: str
    reason: str


class Hint(Struct, frozen=True):
    """Something that the user can do to make the estimate better."""

    file: str
    line: int
    message: str


class Yardstick(Struct, frozen=True):
    """All that decides a result besides the code."""

    tool_version: str
    rules_digest: str
    rocm: str
    target: str
    wave_size: int
    rates: Rates
    defines: tuple[str, ...] = ()
    undefines: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class Result(Struct, frozen=True, kw_only=True):
    """What `hipest scan` found."""

    schema_version: int
    project: str
    yardstick: Yardstick
    summary: Summary
    libraries: tuple[Library, ...]
    sites: tuple[Site, ...]
    rules: tuple[RuleInfo, ...]
    files: tuple[SourceFile, ...]
    skipped: tuple[Skipped, ...]
    hints: tuple[Hint, ...] = ()


class Estimate(Struct, frozen=True):
    """What `hipest estimate` gives: a price for counts alone."""

    schema_version: int
    rates: Rates
    summary: Summary
