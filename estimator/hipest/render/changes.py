"""What changed since the baseline, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hipest.model import Advisory, Library, NotSized, Result, Site, Verdict
from hipest.model.result import Changes
from hipest.util.words import and_more, count, duration, hours, printable

_COUNTED: dict[Verdict, str] = {
    "manual": "Manual sites",
    "auto": "Automatic sites",
    "review": "Sites to review",
}


class ChangeRow(NamedTuple):
    place: str
    name: str
    note: str
    fix: str = ""
    snippet: str = ""


class Group(NamedTuple):
    title: str
    rows: list[ChangeRow]


def lines(result: Result, most: int | None = 3) -> list[str]:
    """Plain text, with up to `most` rows of each kind. Empty without a baseline."""
    if result.changes is None:
        return []
    text = [headline(result), *notes(result)]
    for title, rows in groups(result.changes):
        text.append(f"{title} ({len(rows):,}):")
        for row in rows[:most]:
            named = f"{row.place}: {row.name}" if row.place else row.name
            text.append(f"  {named} ({row.note})" if row.note else f"  {named}")
        if most is not None and len(rows) > most:
            text.append(and_more(" ", len(rows) - most))
    return [printable(line) for line in text]


def signed(minutes: float) -> str:
    return f"{'+' if minutes > 0 else '-'}{duration(abs(minutes))}" if minutes else "no change"


def headline(result: Result) -> str:
    changes = result.changes
    assert changes
    base = f"the baseline ({changes.revision.commit[:8]})" if changes.revision else "the baseline"
    if changes.minutes is None:
        return f"Not comparable with {base}: it was measured with another yardstick."
    # Not the result's own total, which `hipest report` may have priced again since.
    span = f", from {hours(changes.before.minutes)} to {hours(changes.before.minutes + changes.minutes)}"
    return f"Since {base}: {signed(changes.minutes)}{span if changes.minutes else ' in the estimate'}."


def caveats(result: Result) -> Iterator[str]:
    """What a reader must know to trust the headline."""
    changes = result.changes
    assert changes
    if settings := "; ".join(str(d) for d in changes.differences if not d.is_rate):
        yield f"The yardstick differs: {settings}."
        figures = f"{hours(changes.before.minutes)} then and {hours(result.summary.minutes)} now"
        yield f"The gap between {figures} cannot be put down to the code."
    if rates := "; ".join(str(d) for d in changes.differences if d.is_rate):
        yield f"The rates differ: {rates}. The baseline is re-priced at the new rates."
    for side, skipped in (("The baseline", changes.skipped), ("This scan", result.skipped)):
        if skipped:
            yield f"{side} is incomplete ({count(len(skipped), 'file')}), so the change is not reliable."
    if changes.unread_minutes:
        yield f"Of the change, {signed(changes.unread_minutes)} lies in files that only one side could read."
    if any(gap.sites for gap in changes.new_not_sized):
        yield "The change adds code that is not sized, and so is in none of these figures."
    if changes.hidden_sites or changes.hidden_not_sized:
        yield "The change's own settings or rules hide work, which these figures leave out on both sides."


def notes(result: Result) -> Iterator[str]:
    """The caveats, then the counts."""
    changes = result.changes
    assert changes
    yield from caveats(result)
    new = Counter(site.verdict for site in changes.new_sites)
    resolved = Counter(site.verdict for site in changes.resolved_sites)
    counts = [
        f"{name}: {new[v]:,} new, {resolved[v]:,} resolved."
        for v, name in _COUNTED.items()
        if new[v] or resolved[v]
    ]
    if counts:
        yield " ".join(counts)


def groups(changes: Changes) -> list[Group]:
    """The lists worth reading, bad news first. Automatic sites are only counted, unless they fail a gate."""
    found = [
        Group("New manual sites", _sites(changes.new_sites, "manual")),
        Group("New code that is not sized", [_gap(gap) for gap in changes.new_not_sized]),
        Group("Manual sites that the changed settings or rules hide", _sites(changes.hidden_sites, "manual")),
        Group(
            "Unsized code that the changed settings or rules hide",
            [_gap(gap) for gap in changes.hidden_not_sized],
        ),
        Group("New libraries", [_library(library) for library in changes.new_libraries]),
        Group("New advisories", [advisory_row(advisory) for advisory in changes.new_advisories]),
        Group(
            "New CUDA that converts automatically",
            _sites(changes.new_sites, "auto") if _is_failed(changes, "fail-on-new-cuda") else [],
        ),
        Group("New excludes", _exemptions(changes, "exclude")),
        Group("New suppressions in the settings", _exemptions(changes, "ignore")),
        Group("Changed settings, applied to both sides", _exemptions(changes, "setting")),
        Group(
            "Automatic sites that the changed settings or rules hide", _sites(changes.hidden_sites, "auto")
        ),
        Group(
            "Newly suppressed advisories",
            [
                ChangeRow(f"{a.file}:{a.line}", a.rule, a.suppressed or "")
                for a in changes.suppressed_advisories
            ],
        ),
        Group("Newly suppressed sites", [suppressed_row(site) for site in changes.suppressed_sites]),
        Group("New sites to review", _sites(changes.new_sites, "review")),
        Group("Resolved manual sites", _names(_sites(changes.resolved_sites, "manual"))),
        Group("Libraries no longer used", _names([_library(lib) for lib in changes.resolved_libraries])),
        Group("Resolved advisories", _names([advisory_row(a) for a in changes.resolved_advisories])),
    ]
    return [group for group in found if group.rows]


def advisory_row(advisory: Advisory) -> ChangeRow:
    return ChangeRow(f"{advisory.file}:{advisory.line}", advisory.rule, advisory.message, advisory.fix)


def suppressed_row(site: Site) -> ChangeRow:
    return ChangeRow(f"{site.file}:{site.line}", site.cause, site.suppressed or "")


def _is_failed(changes: Changes, gate: str) -> bool:
    return any((outcome.gate, outcome.status) == (gate, "failed") for outcome in changes.gates)


def _exemptions(changes: Changes, kind: str) -> list[ChangeRow]:
    return [ChangeRow("", e.pattern, e.reason) for e in changes.new_exemptions if e.kind == kind]


def _sites(sites: Sequence[Site], verdict: str) -> list[ChangeRow]:
    return [
        ChangeRow(f"{site.file}:{site.line}", site.cause, site.rule, site.fix or "", site.snippet or "")
        for site in sites
        if site.verdict == verdict
    ]


def _gap(gap: NotSized) -> ChangeRow:
    return ChangeRow(gap.path, gap.language or gap.kind, "", gap.detail)


def _library(library: Library) -> ChangeRow:
    note = (
        "no HIP equivalent" if library.missing else f"becomes {library.counterpart or 'its HIP counterpart'}"
    )
    return ChangeRow(
        f"{library.file}:{library.line}", library.name, note, library.fix if library.missing else ""
    )


def _names(rows: list[ChangeRow]) -> list[ChangeRow]:
    """What is resolved needs no advice."""
    return [ChangeRow(row.place, row.name, row.note) for row in rows]
