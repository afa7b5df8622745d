"""What a verification found. Paths are POSIX paths from the scanned folder."""

from typing import Literal

from msgspec import Struct

from hipest.model import Yardstick
from hipest.util.words import count

SCHEMA_VERSION = 1

DisagreementKind = Literal["unpredicted-error", "not-rewritten", "compiled-anyway", "rewritten-without-site"]
Stage = Literal["compile", "link", "vendor", "build"]
Extent = Literal["whole", "part", "none"]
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
    """The scan against the converters."""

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
    checked: Extent = "whole"
    """`part` if a header was absent or broken, and `none` if the compiler did not get to the end."""
    stand_ins: tuple[str, ...] = ()
    """The missing headers that were replaced to get past them."""


class Coverage(Struct, frozen=True):
    """How many of the scan's sources the compiler checked."""

    sources: int
    whole: int
    part: int
    unchecked: int
    sites: int
    """Automatic and manual ones."""
    sites_checked: int
    """Those in a source that was checked in full, or in one of its headers."""

    @property
    def sentence(self) -> str:
        return (
            f"The compiler checked {self.whole:,} of {count(self.sources, 'source')} in full, "
            f"{self.part:,} in part and {self.unchecked:,} not at all."
        )


class Verification(Struct, frozen=True, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    project: str
    yardstick: Yardstick
    coverage: Coverage
    hipify_perl: str
    """Empty if there is none, and none was needed."""
    pytorch: str | None = None
    """PyTorch's converter, if it was used."""
    files_by_pytorch: int = 0
    no_pytorch: str | None = None
    """Why an extension was not converted by PyTorch."""
    compiler: str | None
    no_compiler: str | None
    """Why nothing was compiled, and what to do about it."""
    predicted: Share
    measured: Share
    rewrites: Rewrites
    compilations: tuple[Compilation, ...]
    disagreements: tuple[Disagreement, ...]
    gaps: tuple[Gap, ...]


class BuildError(Struct, frozen=True):
    file: str | None
    line: int | None
    """With `file`: null if no line of the project is to blame."""
    message: str
    predicted: bool = False
    """The scan has work at that line."""


class BuildCause(Struct, frozen=True):
    """The errors that one fix cures."""

    stage: Stage
    cause: str
    errors: tuple[BuildError, ...]


class BuildVerification(Struct, frozen=True, kw_only=True):
    """What came of the project's own AMD build."""

    schema_version: int = SCHEMA_VERSION
    project: str
    yardstick: Yardstick
    command: str
    passed: bool
    exit_code: int | None
    """Null if the time ran out."""
    linked: tuple[str, ...]
    """The programs and libraries that it made for AMD."""
    causes: tuple[BuildCause, ...]
    """Those with the most errors first."""
    last_lines: tuple[str, ...]
    """Of the output of a build that failed with no error of a compiler or linker."""
