"""The result of a scan, which is the stored format: its plan, its yardstick and its changes."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from hipest.model.amd_build import AmdSupport
from hipest.model.components import Component, SetupItem
from hipest.model.findings import Advisory, Answer, Dependency, Hint, Library, Rewrite, RuleInfo, Site
from hipest.model.price import Charges, Grade, LibraryUnit, Rates, RuleCounts, Summary

Origin = Literal["own", "vendored", "generated", "copy"]


class WorkItem(Struct, frozen=True, kw_only=True):
    """Manual sites that one fix cures."""

    rule: str
    title: str
    cause: str
    fix: str
    library: str | None
    breaks: Literal["build", "results"] | None
    cured_in: str | None
    file: str
    line: int
    """With `file`: the first site."""
    sites: int
    site_indexes: tuple[int, ...]
    """Positions in the result's `sites`."""
    functions: tuple[str, ...]
    minutes: float
    """By the formula."""
    hours: float
    grouped_minutes: float
    component: str | None = None
    """The first component that needs the fix. Later ones may repeat it."""
    first_port_sites: int | None = None
    """How many of its sites are in required components."""


class SourceFile(Struct, frozen=True):
    path: str
    lines: int
    scope: Origin
    includes: tuple[str, ...]
    """The scanned files that it includes in the AMD build."""


class ScopeRow(Struct, frozen=True):
    """The files of one scope. All rows are part of the total, which the library charge completes."""

    scope: Origin
    files: int
    lines: int
    auto_sites: int
    manual_sites: int
    minutes: float


class NotSized(Struct, frozen=True, order=True):
    """Code that the estimate does not cover."""

    kind: Literal[
        "submodule",
        "include",
        "excluded",
        "ignored",
        "unread",
        "library-copy",
        "kernel",
        "language",
        "context",
        "unbuilt",
        "litter",
        "sparse",
        "link",
        "package",
    ]
    path: str
    detail: str
    language: str = ""
    """For GPU code in another language, and for kernels in Python: which."""
    lines: int = 0
    """Its lines that are plainly GPU code: directives and calls, kernels, or a whole file or copy."""
    route: str = ""
    """The way to AMD."""
    sites: int = 0
    """How many places in it may need porting, as far as that shows: kernels, directives, calls, statements of
    PTX, or 1 for what could not be looked into. A change that raises this fails the relative gates."""
    kernels: int = 0
    """Where they were counted. In Fortran, each region under a directive is one."""
    routines: int = 0
    """Fortran's device routines."""
    can_wait: bool = False
    """It belongs to a package that the first port can do without."""


class Step(Struct, frozen=True):
    """Something to do or to know, besides the sites, to run the project on the target."""

    kind: Literal["machine", "framework", "package", "edit", "setting", "warning"]
    title: str
    text: str
    file: str
    line: int
    can_wait: bool
    package: str | None = None


class Skipped(Struct, frozen=True, order=True):
    """A file or folder that should have been analysed and was not, or not fully."""

    file: str
    reason: str


class PortStep(Struct, frozen=True):
    """A file with work in it, or several that include each other."""

    files: tuple[str, ...]
    stage: int
    """From 1. All that a step includes is ported in earlier stages."""
    unblocks: int
    """How many files with work include it, directly or not."""
    auto_sites: int
    manual_sites: int
    minutes: float


class Scenario(Struct, frozen=True):
    """The same code, judged for another GPU or ROCm release."""

    target: str
    wave_size: int
    rocm: str
    auto_sites: int
    manual_sites: int
    library_units: int
    minutes: float
    by_rule: RuleCounts = RuleCounts()
    first_port: Charges | None = None
    """The sites and libraries of the required components, site by site."""
    titles: tuple[tuple[str, str], ...] = ()
    """The id and title of each rule that has manual sites here."""


class Yardstick(Struct, frozen=True, kw_only=True):
    """All that decides a result besides the code."""

    tool_version: str
    rules_digest: str
    rocm: str
    target: str
    wave_size: int
    rates: Rates
    library_unit: LibraryUnit
    route: str
    """The setting that says which tool converts the sources."""
    defines: tuple[str, ...]
    undefines: tuple[str, ...]
    include_dirs: tuple[str, ...]
    paths: tuple[str, ...]
    """What was scanned, from the top of the git checkout if there is one."""
    exclude: tuple[str, ...]
    ignore: tuple[str, ...]
    """The suppressions of the config file."""
    compile_commands: bool
    amd_build: bool = False
    """Whether the scan looked for the project's own AMD build. What it found is part of the code."""
    entry: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """With `entry` and `required`: what the user said of the components."""
    dependencies: tuple[str, ...] = ()
    """The names of the checkouts that were scanned with it."""
    environment: bool = False


class Revision(Struct, frozen=True):
    """The git commit that was checked out or read."""

    commit: str
    date: str
    """The committer's, in UTC, as ISO 8601."""
    subject: str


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
    new_not_sized: tuple[NotSized, ...] = ()
    """Code that is not sized and has come or grown. Each has the number of `sites` that it gained."""
    hidden_sites: tuple[Site, ...] = ()
    """Work under the baseline's settings and rules, and none under the present ones."""
    hidden_not_sized: tuple[NotSized, ...] = ()
    """The same for code that is not sized."""
    unread_minutes: float = 0
    """The part of `minutes` that lies in files which only one side could read."""
    resolved_rules: tuple[RuleInfo, ...] = ()
    """The baseline's rules for the sites that went."""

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


SCHEMA_VERSION = 1


class Result(Struct, frozen=True, kw_only=True):
    """What `hipest scan` found. Paths are POSIX paths from the scanned folder."""

    schema_version: int
    project: str
    prefix: str = ""
    """The scanned folder from the top of its git checkout, ending in `/` unless it is the top."""
    revision: Revision | None = None
    yardstick: Yardstick
    summary: Summary
    amd_support: AmdSupport | None = None
    components: tuple[Component, ...] = ()
    """The required ones, then the optional ones, the dearest first."""
    libraries: tuple[Library, ...]
    dependencies: tuple[Dependency, ...] = ()
    steps: tuple[Step, ...] = ()
    """In the order to take them."""
    work_items: tuple[WorkItem, ...] = ()
    """The dearest first."""
    setup_items: tuple[SetupItem, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()
    """The size of a redesign."""
    advisories: tuple[Advisory, ...] = ()
    sites: tuple[Site, ...]
    rules: tuple[RuleInfo, ...]
    files: tuple[SourceFile, ...]
    other_files: int = 0
    """How many Python, package, build and container files were read besides `files`."""
    scope: tuple[ScopeRow, ...] = ()
    port_order: tuple[PortStep, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    not_sized: tuple[NotSized, ...] = ()
    skipped: tuple[Skipped, ...]
    hints: tuple[Hint, ...] = ()
    changes: Changes | None = None
    history: tuple[Point, ...] = ()


class Checkout(NamedTuple):
    """A dependency that was scanned by itself."""

    prefix: str
    """Its folder from the scanned one, ending in `/`. That is also the name of its component."""
    names: frozenset[str]
    """What a project may call it."""
    result: Result

    @property
    def answer(self) -> Answer:
        summary = self.result.summary
        if summary.grade is None:
            return "as-is"
        return "source-build" if summary.first_port_grade == "ported" or self._is_automatic else "port"

    @property
    def _is_automatic(self) -> bool:
        required = (part for part in self.result.components if not part.optional)
        return all(
            part.grade == "mechanical" and not (part.manual_sites or part.setup_items) for part in required
        )
