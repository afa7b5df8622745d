"""What the terminal screen, the report's first page and the Markdown all pick out of a result."""

from collections import Counter, defaultdict
from typing import NamedTuple

from hipest.model import Advisory, Grade, Hint, Library, NotSized, Result
from hipest.render import charges, first_port
from hipest.util.words import count, some

# Singular and plural, the likeliest to hide work first.
GAPS = {
    "language": ("file in another language", "files in other languages"),
    "unread": ("unread file", "unread files"),
    "submodule": ("absent submodule", "absent submodules"),
    "kernel": ("file with Python kernels", "files with Python kernels"),
    "context": ("header outside the scan", "headers outside the scan"),
    "litter": ("stray file", "stray files"),
    "sparse": ("path outside the sparse checkout", "paths outside the sparse checkout"),
    "unbuilt": ("file outside the build", "files outside the build"),
    "include": ("unresolved include", "unresolved includes"),
    "excluded": ("excluded path", "excluded paths"),
    "ignored": ("git-ignored path", "git-ignored paths"),
    "library-copy": ("copy of a library", "copies of libraries"),
}
_BESIDE_THE_HEADLINE = ("language", "kernel", "submodule")
_FLOOR = " The figure is a floor until someone has tried it."
"""It ends a redesign's reason in results of release 0.1, and would contradict the lower figure beside it."""


class UnsizedCode(NamedTuple):
    """GPU code of one language that the figures leave out, or the absent submodules."""

    size: str
    paths: list[str]
    route: str
    """Its way to AMD."""


def size(result: Result) -> str:
    sizes = [count(len(result.files), "file"), count(sum(file.lines for file in result.files), "line")]
    others = [count(result.other_files, "Python or build file")] * bool(result.other_files)
    return ", ".join(sizes + [f"plus {other}" for other in others] if result.files or not others else others)


def has_work(result: Result) -> bool:
    """Whether any rate is charged."""
    return charges.is_work(charges.whole(result.summary)) or bool(result.summary.setup_edits)


def is_unsized(result: Result) -> bool:
    """Whether the estimate is zero only for want of code that could be read."""
    return not has_work(result) and (result.summary.grade == "not-sized" or bool(result.skipped))


def no_work(result: Result) -> str:
    return (
        f"There is no work to price{' in the code that was read' * bool(result.not_sized or result.skipped)}."
    )


def caveats(result: Result, grade: Grade | None) -> list[str]:
    """What must be said in the same breath as a figure with this grade."""
    applies = {
        "plus an unpriced redesign": grade == "redesign",
        "plus code that was not sized": grade == "not-sized",
        "incomplete": bool(result.skipped),
    }
    return [caveat for caveat, holds in applies.items() if holds]


def reason(grade_reason: str | None) -> str:
    return (grade_reason or "").removesuffix(_FLOOR)


def cured(result: Result) -> str:
    """Which of the priced sites `hipest fix` cures. Empty if it cures none."""
    verdicts = Counter[str](site.verdict for site in result.sites if site.fixable)
    summary = result.summary
    totals = {"manual": ("manual", summary.manual_sites), "auto": ("automatic", summary.auto_sites)}
    shares = [
        f"{'all' if 1 < verdicts[verdict] == total else f'{verdicts[verdict]:,} of'} {total:,} {adjective}"
        for verdict, (adjective, total) in totals.items()
        if verdicts[verdict]
    ]
    return " and ".join(shares) + " sites" * bool(shares)


def unread(result: Result) -> list[UnsizedCode]:
    """The largest first."""
    groups: dict[tuple[str, str | None], list[NotSized]] = defaultdict(list)
    for gap in result.not_sized:
        if gap.kind in _BESIDE_THE_HEADLINE:
            groups[gap.kind, None if gap.kind == "submodule" else gap.language].append(gap)
    largest = sorted(groups.values(), key=lambda found: -sum(gap.lines for gap in found))
    return [_unread(sorted(found, key=lambda gap: -gap.lines)) for found in largest]


def _unread(found: list[NotSized]) -> UnsizedCode:
    first, lines = found[0], sum(gap.lines for gap in found)
    if first.kind == "submodule" or not first.language:
        extent = count(len(found), *GAPS[first.kind])
    else:
        sizes = [count(lines, "line")] * bool(lines) + [count(len(found), "file")]
        extent = f"{first.language}, {' in '.join(sizes)}"
    return UnsizedCode(extent, [gap.path for gap in found], first.route)


def gaps(result: Result, named: int) -> list[tuple[str, str]]:
    """For each kind of unsized code that `unread` leaves out: how much there is, and the first paths."""
    kinds = (kind for kind in GAPS if kind not in _BESIDE_THE_HEADLINE)
    paths = {kind: [gap.path for gap in result.not_sized if gap.kind == kind] for kind in kinds}
    return [(count(len(found), *GAPS[kind]), some(found, named)) for kind, found in paths.items() if found]


def libraries(result: Result, missing: bool) -> list[Library]:
    """Those that most code depends on come first."""
    chosen = (library for library in result.libraries if library.missing == missing)
    return sorted(chosen, key=lambda library: -library.sites)


def advisories(result: Result, needs_edit: bool) -> list[Advisory]:
    return [a for a in result.advisories if a.needs_edit == needs_edit and not a.suppressed]


def hints(result: Result) -> list[Hint]:
    """Without the routes, which are assumptions. Those that put a whole figure in doubt come first."""
    found = (hint for hint in result.hints if hint.kind != "route")
    return sorted(found, key=lambda hint: hint.kind not in ("verify", "input", "components"))


def setup_groups(result: Result) -> list[list[Advisory]]:
    """The setup edits that one decision covers, those of the first port first.

    In a result stored without components, each stands alone.
    """
    if not result.setup_items:
        return [[edit] for edit in advisories(result, needs_edit=True)]
    optional = first_port.optional_names(result)
    groups = ([result.advisories[index] for index in item.advisory_indexes] for item in result.setup_items)
    return [sorted(edits, key=lambda edit: edit.component in optional) for edits in groups]


def libraries_without_sites(result: Result) -> list[Library]:
    """Those with no equivalent that no manual site stands for, such as Python packages."""
    shown = {site.library for site in result.sites if site.verdict == "manual"}
    return [library for library in result.libraries if library.missing and library.name not in shown]
