"""What a verification found. Paths are POSIX paths from the scanned folder."""

from typing import Literal

from msgspec import Struct

from hipest.model import Yardstick

SCHEMA_VERSION = 1

DisagreementKind = Literal["unpredicted-error", "not-rewritten", "compiled-anyway", "rewritten-without-site"]
GapKind = Literal["third-party-header", "library-header", "hidden-errors", "outside-scan", "not-run"]


class Disagreement(Struct, frozen=True):
    """A place where the tools did something other than the scan said."""

    kind: DisagreementKind
    file: str
    line: int | None
    """Null for an error that the compiler gave no place."""
    message: str
    code: str
    """The line as the user wrote it."""
    rule: str | None = None
    may_follow: bool = False
    """An earlier error in the same compilation may have caused this one."""


class Gap(Struct, frozen=True):
    """Something that could not be checked. It counts neither for the scan nor against it."""

    kind: GapKind
    file: str
    line: int | None
    message: str


class Share(Struct, frozen=True):
    auto: int
    manual: int


class Rewrites(Struct, frozen=True):
    """The scan against hipify-perl."""

    files: int
    lines: int
    """Lines whose code was rewritten. Comments, strings and `#if 0` are not code."""
    lines_with_site: int
    renamed_sites: int
    """Automatic sites for which the scan names a new spelling."""
    renamed_sites_rewritten: int


class Compilation(Struct, frozen=True):
    """The scan against the compiler, for one source."""

    file: str
    outcome: Literal["clean", "failed", "unchecked"]
    flagged: bool
    """The source, or a header that it includes, has a build-breaking site."""
    first_error_located: bool = False
    """The first error is at a build-breaking site."""


class Verification(Struct, frozen=True, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    project: str
    yardstick: Yardstick
    hipify_perl: str
    compiler: str | None
    no_compiler: str | None
    """Why nothing was compiled, and what to do about it."""
    predicted: Share
    measured: Share
    rewrites: Rewrites
    compilations: tuple[Compilation, ...]
    disagreements: tuple[Disagreement, ...]
    gaps: tuple[Gap, ...]
