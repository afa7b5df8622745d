"""What a scan finds in the code."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:  # the rules are slow to load, and `import hipest` needs none
    from hipest.rules.schema import KnownLibrary, Trait

Verdict = Literal["auto", "manual", "review", "ported"]
Kind = Literal["call", "launch", "include", "name", "hazard"]
Answer = Literal["as-is", "rocm-build", "source-build", "port", "unknown"]
NO_REASON = "no reason given"
"""What `suppressed` holds where the user wrote none."""
MISSING_LIBRARY = "missing-library"
"""The rule of the C++ sites of a library with no equivalent, so that one name suppresses it everywhere."""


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
    fingerprint: str
    """A digest of the site's tokens. It ignores place and layout, so equal code has equal fingerprints."""
    suppressed: str | None
    """The user's reason for ignoring the site, which makes its verdict `review`."""
    minutes: float
    component: str | None = None
    span: tuple[int, int] | None = None
    """Its first byte in the file as stored, and the byte after its last. Null in a notebook's cell."""
    fixable: bool = False
    """`hipest fix` cures it whole, with no edit that must be asked for."""
    cures: tuple[str, ...] = ()
    """The shims and edits of `hipest fix` that cure it, or a part of it."""
    automatic_after_fix: bool = False
    """It is manual, and `hipest fix` leaves of it only what the converter does."""
    added_by: tuple[str, ...] | None = None
    """The optional components of which any one brings it into the first port. Empty if that takes two, and
    null if it is just its `component`."""
    function_number: int | None = None
    """Of a manual site's `function` in its file, which tells overloads and specialisations apart."""


class Library(Struct, frozen=True, kw_only=True):
    """An NVIDIA library or a Python package that the project uses."""

    name: str
    relation: Literal["hipify", "drop-in", "different-api", "none"]
    counterpart: str | None
    missing: bool
    """It has no HIP equivalent, and so costs the library rate."""
    file: str
    line: int
    """With `file`: the first use."""
    note: str = ""
    fix: str = ""
    redesign: bool = False
    sites: int = 0
    """The priced ones."""
    functions: int = 0
    """Distinct functions called."""
    functions_with_twin: int = 0
    units: int = 0
    """How often the library rate is charged for it."""
    minutes: float = 0
    """That charge."""
    saved_minutes: float = 0
    """What dropping the library would save: the charge and its sites."""
    components: tuple[str, ...] = ()
    """Those that use it, the required ones first."""
    added_by: tuple[str, ...] | None = None
    """As for a site. Null if it is just its `components`."""
    fixable: bool = False
    """Only builds link it, and they do without it once `hipest fix` has put its switch in them."""


class Advisory(Struct, frozen=True, kw_only=True):
    """A finding outside the C++ sources, or a reported run-time trap. One for each cause and file."""

    rule: str
    file: str
    line: int
    message: str
    fix: str
    title: str
    source: str
    needs_edit: bool
    """It is priced in `summary.setup_minutes`."""
    fixable: bool = False
    """The build switch of `hipest fix` settles the edit."""
    suppressed: str | None = None
    component: str | None = None
    added_by: tuple[str, ...] | None = None
    """As for a site."""


class Rewrite(Struct, frozen=True, order=True):
    """Code that a redesign writes anew: a function, or what a file has of it outside functions."""

    file: str
    line: int
    function: str | None
    lines: int
    is_kernel: bool
    component: str


class Dependency(Struct, frozen=True):
    """A Python package that the project needs, or that its environment holds."""

    name: str
    answer: Answer
    route: str
    """How to get it for ROCm, or how to find out."""
    evidence: str
    """What shows that it holds CUDA, or that it does not."""
    use: Literal["imported", "listed", "installed"]
    file: str
    line: int
    waits: str | None
    """Why the first port can do without it, if it can."""
    checkout: str | None = None
    """The component that holds its checkout, if that was scanned."""

    @property
    def is_suspect(self) -> bool:
        return self.answer == "unknown" and bool(self.evidence)


class RuleInfo(Struct, frozen=True):
    """A rule that some site of the result refers to."""

    id: str
    title: str
    source: str
    group: Literal["symbol", "function", "warp", "rule"]
    kernel_work: bool
    redesign: bool
    one_fix: bool = False
    """One fix cures every function in which no other rule of its group has a site."""
    traits: tuple[str, ...] | None = None
    """Null only as older releases wrote it. They are filled in when such a result is loaded."""


def rules_with(trait: "Trait", rules: Iterable[RuleInfo]) -> set[str]:
    return {rule.id for rule in rules if trait in (rule.traits or ())}


BUILD_GAP = "The build was not fully"
"""How a hint starts that says so. The terminal gives it a line of its own."""


class Hint(Struct, frozen=True):
    """Something that the user can do to make the estimate better."""

    kind: Literal["macro", "suppression", "route", "input", "fix", "verify", "components"]
    file: str | None
    line: int | None
    message: str


def as_advisory(library: Library, suppressed: str | None = None) -> Advisory:
    return Advisory(
        rule=MISSING_LIBRARY,
        file=library.file,
        line=library.line,
        message=f"{library.name} has no HIP equivalent. {library.note}".strip(),
        fix=library.fix,
        title="Library with no HIP equivalent",
        source="The library map, where each entry names its source",
        needs_edit=False,
        suppressed=suppressed,
    )


def library_record(known: "KnownLibrary", file: str, line: int) -> Library:
    return Library(
        name=known.name,
        relation=known.relation,
        counterpart=known.counterpart or None,
        missing=known.missing,
        file=file,
        line=line,
        note=known.note,
        fix=known.fix,
        redesign=known.redesign,
    )
