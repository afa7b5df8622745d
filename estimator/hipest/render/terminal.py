"""One screen for the terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.style import Style

from hipest.model import Grade, Rates, Result, Summary
from hipest.model.findings import BUILD_GAP
from hipest.plan.breakdown import Breakdown, Cause
from hipest.plan.figures import AFTER_FIX, INCOMPLETE, UNSIZED, Figure, Figures, Term, site_by_site
from hipest.render import brief, changes
from hipest.util.words import count, days, duration, hours, place, printable, some

_HEIGHT = 36
_FEWEST_CAUSES, _MOST_CAUSES = 3, 5
_MOST_UNREAD = 3
_NARROWEST = 40
Line = tuple[str, str]
"""Its text and its style."""
GAP: Line = ("", "")


def render(result: Result, width: int = 100, colour: bool = False) -> str:
    width, figures, breakdown = max(width, _NARROWEST), Figures(result), Breakdown(result)
    whole = _estimate if figures.has_work else _no_work
    above = [*_heading(result, width), *whole(result, figures, width)]
    if figures.has_work or figures.whole.is_unsized:
        above += _planning(result, figures, width)
    above += [*_unread(result, width), *_changes(result, width), *_libraries(result, width)]
    notes = [*_notes(result, breakdown, width), *_skipped(result, width)]
    below = [GAP, *notes] if notes else []
    causes = _causes(breakdown.causes, width, _HEIGHT - len(above) - len(below))
    return _joined([*above, *causes, *below], colour)


def render_estimate(summary: Summary, rates: Rates, width: int = 100, colour: bool = False) -> str:
    lines = [(f"Estimate: {_time(summary.minutes, rates)}", "bold"), *_sum(site_by_site(summary, rates))]
    if summary.by_hand_ratio is not None:
        ratio = f"That is {summary.by_hand_ratio:.2f} of the {hours(summary.by_hand_minutes)} by hand."
        lines += _wrap(ratio, max(width, _NARROWEST))
    return _joined(lines, colour)


def _heading(result: Result, width: int) -> Iterator[Line]:
    target = f"for {brief.platform(result.yardstick)}"
    size = f"{result.project}: {brief.size(result)}"
    lines = _wrap(f"{size}, {target}", width, "dim")
    yield from lines if len(lines) == 1 else _wrap(f"{size},", width, "dim") + _wrap(target, width, "dim")
    if result.amd_support:
        yield from _wrap(result.amd_support.sentence, width, "bold")
    yield GAP


def _time(minutes: float, rates: Rates) -> str:
    return f"{hours(minutes)} ({days(minutes, rates.hours_per_day)} person-days)"


def _amount(figure: Figure, result: Result) -> str:
    caveats = [caveat.upper() if caveat == INCOMPLETE else caveat for caveat in figure.caveats]
    if figure.is_unsized:
        return f"{UNSIZED}, {INCOMPLETE.upper()}" if INCOMPLETE in figure.caveats else UNSIZED
    return ", ".join([_time(figure.cost.minutes, result.yardstick.rates), *caveats])


def _sum(terms: Sequence[Term]) -> Iterator[Line]:
    rows = [(f"{t.number:,}", printable(t.label), str(t.rate), duration(t.cost.minutes)) for t in terms]
    a, b, c, d = (max(map(len, column)) for column in zip(*rows, strict=True))
    for figure, label, rate, cost in rows:
        yield f"  {figure:>{a}}  {label:<{b}}  × {rate:<{c}}  = {cost:>{d}}", ""


def _grade(grade: Grade | None, reason: str, width: int) -> list[Line]:
    style = "yellow" if grade == "not-sized" else ""
    return _wrap(f"{grade}. {reason}", width, style, "  Grade: ") if grade else []


def _unpriced(summary: Summary) -> Iterator[str]:
    if summary.review_sites:
        suppressed = f" ({summary.suppressed_sites:,} suppressed)" if summary.suppressed_sites else ""
        yield f"{count(summary.review_sites, 'site')} to review{suppressed}"
    if summary.ported_sites:
        yield f"{count(summary.ported_sites, 'site')} ported"


def _no_work(result: Result, figures: Figures, width: int) -> Iterator[Line]:
    whole = figures.whole
    if figures.no_gpu_code:
        yield from _wrap(figures.no_gpu_code, width, "bold")
        return
    yield from _wrap(f"{_amount(whole, result)}. {figures.no_work}", width, "bold", "Estimate: ")
    yield from _grade(whole.grade, whole.reason, width)
    yield from _listing([*_unpriced(result.summary), "testing and tuning"], width, "  Not priced: ", 2, "dim")


def _estimate(result: Result, figures: Figures, width: int) -> Iterator[Line]:
    whole, summary = figures.whole, result.summary
    yield from _wrap(f"{_amount(whole, result)}. {whole.words.in_short}", width, "bold", "Estimate: ")
    yield from _sum(whole.terms)
    yield from _grade(whole.grade, whole.reason, width)
    if figures.cured:
        left = f"{duration(figures.after_fix.minutes)}. It cures {figures.cured}."
        yield from _wrap(left, width, lead=f"  {AFTER_FIX}: ")
    besides = [*_unpriced(summary), "testing, tuning"]
    if summary.setup_edits:
        besides.insert(0, f"{duration(figures.setup.minutes)} for {count(summary.setup_edits, 'setup edit')}")
    yield from _wrap("; ".join(besides) + ".", width, lead="  Not included: ")


def _planning(result: Result, figures: Figures, width: int) -> Iterator[Line]:
    figure, words = figures.planning, figures.planning.words
    yield GAP
    if figure.is_unsized:
        yield from _wrap(f"{_amount(figure, result)}.", width, "bold", f"{words.label}: ")
        return
    yield from _wrap(f"{_amount(figure, result)}. {words.in_short}", width, "bold", f"{words.label}: ")
    contents = ": ".join(filter(None, [words.scope, figures.required.contents]))
    yield from _wrap(f"{contents}.", width, lead="  ", most=2)
    yield from _grade(figure.grade, "" if figure.reason == figures.whole.reason else figure.reason, width)
    if parts := [f"{part.name} +{duration(part.cost.minutes)}" for part in figures.can_wait]:
        yield from _listing(parts, width, "  Can wait: ", 1)


def _unread(result: Result, width: int) -> Iterator[Line]:
    if unread := brief.unread(result):
        yield from [GAP, ("Not sized, so in no figure above", "bold yellow")]
    for code in unread[:_MOST_UNREAD]:
        placed = f"{code.size} ({some(code.paths, 1)})"
        size = placed if len(placed) < width - 3 else code.size
        yield from _wrap(f"{size}. {code.route}", width, lead="  ", most=2)
    if others := [code.size for code in unread[_MOST_UNREAD:]]:
        yield from _wrap("; ".join(others), width, lead="  Also: ")


def _changes(result: Result, width: int) -> Iterator[Line]:
    if result.changes:
        yield GAP
        for line in changes.lines(result):
            text = line.lstrip(" ")
            yield from _wrap(text, width, lead=line.removesuffix(text)) or [GAP]


def _libraries(result: Result, width: int) -> Iterator[Line]:
    if result.libraries:
        yield GAP
    for missing, lead in ((True, "Libraries to replace: "), (False, "Libraries on ROCm:    ")):
        pairs = [f"{c.name} → {c.counterpart or 'none'}" for c in brief.libraries(result, missing)]
        if pairs:
            yield from _listing(pairs, width, lead, 1)


def _causes(causes: Sequence[Cause], width: int, room: int) -> list[Line]:
    """As many as there is room for. Where even the fewest do not fit, the later ones lose their fixes."""
    if not causes:
        return []
    column = len(max((duration(cause.cost.minutes) for cause in causes), key=len))
    blocks = [_cause(cause, width, column) for cause in causes[:_MOST_CAUSES]]
    while len(blocks) > _FEWEST_CAUSES and 2 + sum(map(len, blocks)) > room:
        blocks.pop()
    for block in reversed(blocks[1:]):
        if 2 + sum(map(len, blocks)) > room:
            block[:] = [(text, style) for text, style in block if style != "dim"]
    shown = f" ({len(blocks)} of {len(causes):,})" if len(blocks) < len(causes) else ""
    return [GAP, (f"Top manual causes{shown}", "bold"), *(line for block in blocks for line in block)]


def _cause(cause: Cause, width: int, column: int) -> list[Line]:
    first = cause.sites[0]
    lead = f"  {duration(cause.cost.minutes):>{column}}  "
    cured = all(site.fixable for site in cause.sites)
    title = f"{cause.title}, {count(len(cause.sites), 'site')}"
    marks = {"can wait": cause.can_wait, "hipest fix cures": cured}
    if any(marks.values()):
        title += f" ({', '.join(mark for mark in marks if marks[mark])})"
    where = place(first.file, first.line)
    endings = (f"{first.cause} at {where}", where, where.rpartition("/")[2])
    heading = min((_wrap(f"{title}: {ending}", width, lead=lead) for ending in endings), key=len)
    return heading + _wrap("" if cured else first.fix or "", width, "dim", " " * len(lead), most=2)


def _notes(result: Result, breakdown: Breakdown, width: int) -> Iterator[Line]:
    edits = [row.edits[0] for row in breakdown.setup]
    for found, lead in ((edits, "Setup edits: "), (brief.advice(result), "Advice: ")):
        if found:
            placed = _listing([f"{a.title} ({place(a.file, a.line)})" for a in found], width, lead, 1)
            yield from placed if len(placed) == 1 else _listing([a.title for a in found], width, lead, 1)
    if gaps := brief.gaps(result, 1):
        named = _wrap(", ".join(f"{size} ({paths})" for size, paths in gaps), width, lead="Not sized: ")
        yield from named if len(named) == 1 else _listing([size for size, _ in gaps], width, "Not sized: ", 2)
    if routes := [hint.message for hint in result.hints if hint.kind == "route"]:
        yield from _wrap(" ".join(routes), width, "dim", "Assumed: ", most=2)
    hints = brief.hints(result)
    if unread := [hint.message for hint in hints if hint.message.startswith(BUILD_GAP)]:
        yield from _wrap(unread[0], width, "yellow", most=2)
    if hints := [hint for hint in hints if hint.message not in unread[:1]]:
        text = ": ".join(filter(None, [place(hints[0].file, hints[0].line), hints[0].message]))
        yield from _wrap(text, width, "yellow", f"Hint 1 of {len(hints):,}: " if hints[1:] else "Hint: ")


def _skipped(result: Result, width: int) -> Iterator[Line]:
    if not result.skipped:
        return
    warning = f"Incomplete: {count(len(result.skipped), 'file')} not fully analysed, so work may be missing."
    yield from _wrap(warning, width, "bold red")
    yield from _listing([f"{s.file} ({s.reason})" for s in result.skipped], width, "  ", 2)


def _joined(lines: Sequence[Line], colour: bool) -> str:
    texts = (Style.parse(style).render(text) if colour and style else text for text, style in lines)
    return "".join(f"{text}\n" for text in texts)


def _wrap(text: str, width: int, style: str = "", lead: str = "", most: int | None = None) -> list[Line]:
    """All scanned text passes through here. Further lines hang under the end of `lead`."""
    lines = textwrap.wrap(
        printable(text),
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        max_lines=most,
        placeholder=" …",
    )
    return [(line, style) for line in lines]


def _listing(names: Sequence[str], width: int, lead: str, most: int, style: str = "") -> list[Line]:
    """As many names as fit in `most` lines, and the number of the others."""
    best = _wrap(some(names, 1), width, style, lead)
    for shown in range(2, min(len(names), width) + 1):
        lines = _wrap(some(names, shown), width, style, lead)
        if len(lines) > most + 1:
            break  # one line more may yet fit, once "and 1 more" goes
        best = lines if len(lines) <= most else best
    return best
