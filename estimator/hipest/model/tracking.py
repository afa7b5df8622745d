"""Change over time."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hipest.model.findings import Advisory, Library, Site
from hipest.model.plan import Skipped
from hipest.model.price import Grade, RuleCounts, Summary
from hipest.model.yardstick import Revision, Yardstick

HISTORY_VERSION = 1

_Count = Annotated[int, Meta(ge=0, le=10**9)]
_Minutes = Annotated[float, Meta(ge=0, le=1e18)]


class Difference(Struct, frozen=True):
    """One setting in which two yardsticks differ."""

    setting: str
    before: str
    after: str
    is_rate: bool
    """Pricing both sides alike makes up for it."""

    def __str__(self) -> str:
        return f"{self.setting} {self.before} → {self.after}"


class Exemption(Struct, frozen=True):
    """An entry of `exclude`, an `[[ignore]]` table, or another key of the config file with its change."""

    kind: Literal["exclude", "ignore", "setting"]
    pattern: str
    reason: str = ""


class GateOutcome(Struct, frozen=True):
    gate: str
    """The flag's name, without the leading dashes."""
    status: Literal["passed", "failed", "not checked"]
    reason: str


class Changes(Struct, frozen=True, kw_only=True):
    """A result against its baseline."""

    revision: Revision | None = None
    """The baseline's."""
    before: Summary
    """The baseline, at the result's rates."""
    differences: tuple[Difference, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    """What the baseline's scan could not read."""
    minutes: float | None
    """What the code's change adds. Null, with all lists below empty, where more than rates differ."""
    new_sites: tuple[Site, ...] = ()
    """With those whose verdict changed, which are also among the resolved with the verdict they had."""
    resolved_sites: tuple[Site, ...] = ()
    suppressed_sites: tuple[Site, ...] = ()
    """Suppressed now and not before. They are neither new nor resolved."""
    new_libraries: tuple[Library, ...] = ()
    resolved_libraries: tuple[Library, ...] = ()
    new_advisories: tuple[Advisory, ...] = ()
    resolved_advisories: tuple[Advisory, ...] = ()
    gates: tuple[GateOutcome, ...] = ()
    suppressed_advisories: tuple[Advisory, ...] = ()
    """Suppressed now and not before."""
    new_exemptions: tuple[Exemption, ...] = ()
    """What the settings leave out now and did not before. Filled in even where `minutes` is null."""
    unread_minutes: float = 0
    """The part of `minutes` that lies in files which only one side could read."""

    @property
    def code_minutes(self) -> float:
        return round((self.minutes or 0) - self.unread_minutes, 4)


class Point(Struct, frozen=True, kw_only=True):
    """One line of a history file."""

    history_version: int
    revision: Revision
    parent: str | None = None
    """The first parent. It orders commits of one second, and tells one commit's change from that of many."""
    auto_sites: _Count
    manual_sites: _Count
    missing_libraries: _Count
    library_units: _Count
    minutes: _Minutes
    grade: Grade | None = None
    first_port_minutes: _Minutes | None = None
    first_port_grade: Grade | None = None
    project: str | None = None
    """This, the grades and the first port are null in a line that was recorded without them."""
    skipped_files: _Count = 0
    dirty: bool = False
    """The scan saw changes that are not in the commit."""
    by_rule: RuleCounts = RuleCounts()
    yardstick: Yardstick
