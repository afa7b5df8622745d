"""What a verification found, as records and as text. Paths are POSIX paths from the scanned folder."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from hipest.model import Yardstick
from hipest.util.words import count, place, printable

SCHEMA_VERSION = 1

DisagreementKind = Literal["unpredicted-error", "not-rewritten", "compiled-anyway", "rewritten-without-site"]
Extent = Literal["whole", "part", "none"]
GapKind = Literal["third-party-header", "library-header", "hidden-errors", "outside-scan", "not-run"]
_DISAGREEMENTS: dict[DisagreementKind, str] = {
    "unpredicted-error": "Compile errors at no build-breaking site",
    "not-rewritten": "Automatic sites that were not rewritten",
    "compiled-anyway": "Build-breaking sites in files that compiled",
    "rewritten-without-site": "Lines that were rewritten and that have no site",
}
_GAPS: dict[GapKind, str] = {
    "third-party-header": "Not checked: a third-party or generated header is missing (install it or pass -I)",
    "library-header": "Not checked: this machine lacks a ROCm library's headers",
    "hidden-errors": "Not checked: errors hidden by a missing header or a fatal error",
    "outside-scan": "Not checked: errors in headers outside the scan",
    "not-run": "Not checked: a tool did not run on these",
}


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


def as_text(verification: Verification) -> str:
    return "".join(f"{printable(line)}\n" for line in (*_summary(verification), *_details(verification)))


def fraction(part: int, whole: int) -> str:
    """Never a false 0% or 100%."""
    if not whole:
        return "0 of 0"
    percent = 100 * part / whole
    return f"{part:,} of {whole:,} ({min(max(percent, 0.1), 99.9) if 0 < part < whole else percent:.1f}%)"


def describe(covered: Coverage) -> str:
    return (
        f"The compiler checked {covered.whole:,} of {count(covered.sources, 'source')} in full, "
        f"{covered.part:,} in part and {covered.unchecked:,} not at all."
    )


def _share(share: Share) -> str:
    return fraction(share.auto, share.auto + share.manual)


def _summary(found: Verification) -> Iterator[str]:
    covered = found.coverage
    yield f"{found.project}: the scan against the tools, for {found.yardstick.target}"
    yield ""
    yield describe(covered)
    if found.compiler is None:
        yield f"  Nothing was compiled. {found.no_compiler}"
    else:
        outcomes = Counter(compilation.outcome for compilation in found.compilations)
        yield f"  Sources that compile               {outcomes['clean']:,}"
        yield f"  Sources that fail                  {outcomes['failed']:,}"
        yield f"  Sites in fully checked sources     {fraction(covered.sites_checked, covered.sites)}"
    if found.no_pytorch:
        yield f"  {found.no_pytorch}"
    yield ""
    yield f"Automatic sites, predicted  {_share(found.predicted)}"
    yield f"Automatic sites, measured   {_share(found.measured)}"
    yield "A site that the tools could not check keeps its predicted verdict. No code was run."
    yield ""
    yield from _tools(found)


def _tools(found: Verification) -> Iterator[str]:
    rewrites = found.rewrites
    if (by_hipify := rewrites.files - found.files_by_pytorch) > 0:
        yield f"Converted {count(by_hipify, 'file')} with {found.hipify_perl}"
    if found.pytorch:
        yield f"Converted {count(found.files_by_pytorch, 'file')} with {found.pytorch}"
    yield f"  Rewritten lines that have a site   {fraction(rewrites.lines_with_site, rewrites.lines)}"
    renamed = fraction(rewrites.renamed_sites_rewritten, rewrites.renamed_sites)
    yield f"  Renamed automatic sites rewritten  {renamed}"
    if found.compiler:
        yield f"Compiled {count(len(found.compilations), 'source')} with {found.compiler}"


def _details(found: Verification) -> Iterator[str]:
    if not found.disagreements:
        is_whole = found.coverage.whole == found.coverage.sources > 0
        yield ""
        yield "No disagreements." if is_whole else "The part that was checked agrees with the scan."
    for kind, title in _DISAGREEMENTS.items():
        if entries := [entry for entry in found.disagreements if entry.kind == kind]:
            yield from ("", f"{title} ({len(entries):,})")
        for entry in entries:
            rule = f" [{entry.rule}]" if entry.rule else ""
            doubt = " (after an earlier error)" if entry.may_follow else ""
            yield f"  {place(entry.file, entry.line)}: {entry.message}{rule}{doubt}"
            if entry.code:
                yield f"      {entry.code.expandtabs(1)}"
    for gap_kind, title in _GAPS.items():
        if gaps := [gap for gap in found.gaps if gap.kind == gap_kind]:
            yield from ("", f"{title} ({len(gaps):,})")
        yield from (f"  {place(gap.file, gap.line)}: {gap.message}" for gap in gaps)
