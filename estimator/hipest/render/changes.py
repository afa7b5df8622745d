"""What changed since the baseline, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hipest.model import Advisory, Library, NotSized, Result, Site, Verdict
from hipest.model.result import Changes, Exemption
from hipest.util.groups import group_by
from hipest.util.words import and_more, count, duration, hours, printable

_Finding = Site | Advisory | Library | NotSized | Exemption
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


def lines(result: Result, most: int | None = 3) -> list[str]:
    """Plain text, with up to `most` rows of each kind. Empty without a baseline."""
    if (changes := result.changes) is None:
        return []
    text = [headline(changes), *notes(result, changes)]
    for title, rows in groups(changes).items():
        text.append(f"{title} ({len(rows):,}):")
        for row in rows[:most]:
            named = f"{row.place}: {row.name}" if row.place else row.name
            text.append(f"  {named} ({row.note})" if row.note else f"  {named}")
        if most is not None and len(rows) > most:
            text.append(and_more(" ", len(rows) - most))
    return [printable(line) for line in text]


def signed(minutes: float) -> str:
    return f"{'+' if minutes > 0 else '-'}{duration(abs(minutes))}" if minutes else "no change"


def headline(changes: Changes) -> str:
    base = f"the baseline ({changes.revision.commit[:8]})" if changes.revision else "the baseline"
    if changes.minutes is None:
        return f"Not comparable with {base}: it was measured with another yardstick."
    # Not the result's own total, which `hipest report` may have priced again since.
    span = f", from {hours(changes.before.minutes)} to {hours(changes.before.minutes + changes.minutes)}"
    return f"Since {base}: {signed(changes.minutes)}{span if changes.minutes else ' in the estimate'}."


def caveats(result: Result, changes: Changes) -> Iterator[str]:
    """What a reader must know to trust the headline."""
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


def notes(result: Result, changes: Changes) -> Iterator[str]:
    """The caveats, then the counts."""
    yield from caveats(result, changes)
    new = Counter(site.verdict for site in changes.new_sites)
    resolved = Counter(site.verdict for site in changes.resolved_sites)
    counts = [
        f"{name}: {new[v]:,} new, {resolved[v]:,} resolved."
        for v, name in _COUNTED.items()
        if new[v] or resolved[v]
    ]
    if counts:
        yield " ".join(counts)


def groups(changes: Changes) -> dict[str, list[ChangeRow]]:
    """The lists worth reading, bad news first. Automatic sites are only counted, unless they fail a gate."""
    new = group_by(lambda site: site.verdict, changes.new_sites)
    hidden = group_by(lambda site: site.verdict, changes.hidden_sites)
    exemptions = group_by(lambda exemption: exemption.kind, changes.new_exemptions)
    is_cuda_refused = any((g.gate, g.status) == ("fail-on-new-cuda", "failed") for g in changes.gates)
    added: dict[str, Sequence[_Finding]] = {
        "New manual sites": new["manual"],
        "New code that is not sized": changes.new_not_sized,
        "Manual sites that the changed settings or rules hide": hidden["manual"],
        "Unsized code that the changed settings or rules hide": changes.hidden_not_sized,
        "New libraries": changes.new_libraries,
        "New advisories": changes.new_advisories,
        "New CUDA that converts automatically": new["auto"] if is_cuda_refused else [],
        "New excludes": exemptions["exclude"],
        "New suppressions in the settings": exemptions["ignore"],
        "Changed settings, applied to both sides": exemptions["setting"],
        "Automatic sites that the changed settings or rules hide": hidden["auto"],
        "Newly suppressed advisories": changes.suppressed_advisories,
        "Newly suppressed sites": changes.suppressed_sites,
        "New sites to review": new["review"],
    }
    resolved: dict[str, Sequence[_Finding]] = {
        "Resolved manual sites": [site for site in changes.resolved_sites if site.verdict == "manual"],
        "Libraries no longer used": changes.resolved_libraries,
        "Resolved advisories": changes.resolved_advisories,
    }
    rows = {title: list(map(_row, found)) for title, found in added.items()}
    for title, found in resolved.items():  # what is resolved needs no advice
        rows[title] = [_row(each)._replace(fix="", snippet="") for each in found]
    return {title: listed for title, listed in rows.items() if listed}


def _row(found: _Finding) -> ChangeRow:
    if isinstance(found, Exemption):
        return ChangeRow("", found.pattern, found.reason)
    if isinstance(found, NotSized):
        return ChangeRow(found.path, found.language or found.kind, "", found.detail)
    place = f"{found.file}:{found.line}"
    if isinstance(found, Library):
        if found.missing:
            return ChangeRow(place, found.name, "no HIP equivalent", found.fix)
        return ChangeRow(place, found.name, f"becomes {found.counterpart or 'its HIP counterpart'}")
    if found.suppressed is not None:
        return ChangeRow(place, found.cause if isinstance(found, Site) else found.rule, found.suppressed)
    if isinstance(found, Site):
        return ChangeRow(place, found.cause, found.rule, found.fix or "", found.snippet or "")
    return ChangeRow(place, found.rule, found.message, found.fix)
