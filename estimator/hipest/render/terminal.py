"""One screen for the terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.style import Style

from hipest.model import Grade, Rates, Result, Summary
from hipest.model.findings import BUILD_GAP
from hipest.model.result import Step
from hipest.plan.figures import AFTER_FIX, INCOMPLETE, UNSIZED, Figures, Row, Term, site_by_site
from hipest.plan.first_port import Cause
from hipest.plan.next_steps import next_steps
from hipest.plan.what_if import WhatIfs
from hipest.render import brief, changes
from hipest.render import steps as setup_steps
from hipest.util.words import count, days, duration, hours, place, printable, some

_HEIGHT = 40
_FEWEST_CAUSES, _MOST_CAUSES = 3, 5
_MOST_UNREAD = 3
_NARROWEST = 40
Line = tuple[str, str]
"""Its text and its style."""
GAP: Line = ("", "")


def render(result: Result, width: int = 100, colour: bool = False) -> str:
    width, figures = max(width, _NARROWEST), Figures(result)
    lines = _screen(result, figures, width, tight=False)
    is_full = len(lines) > _HEIGHT and not result.changes
    return _joined(_screen(result, figures, width, tight=True) if is_full else lines, colour)


def _screen(result: Result, figures: Figures, width: int, tight: bool) -> list[Line]:
    """A `tight` one words the code that was not sized briefly, and does not repeat what the steps say."""
    leading = setup_steps.leading(result)
    short = tight and bool(leading)
    above = [
        *_wrap(figures.finished, width, "bold green"),
        *_heading(result, width),
        *_steps(setup_steps.merged(leading, result) if short else leading, result.yardstick.target, width),
        *(_estimate(result, figures, width, short) if figures.has_work else _no_work(result, figures, width)),
        *_unread(result, width, tight),
        *_changes(result, width),
    ]
    steps, notes = (
        list(_next(result, figures, width)),
        [*_notes(result, width, short), *_skipped(result, width)],
    )
    details = [] if leading else list(_details(result, width))
    room = _HEIGHT - len(above) - len(steps) - len(notes) - 1
    causes = [] if leading else list(_causes(figures.first_port.causes, width, room - len(details)))
    below = [*details[: None if result.changes else max(room - len(causes), 0)], *notes]
    return [*above, *causes, *steps, *([GAP, *below] if below else [])]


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


def _steps(steps: Sequence[Step], target: str, width: int) -> Iterator[Line]:
    """In full, since they hold commands. Where they lead, they are the screen."""
    if steps:
        yield f"To run it on {target}", "bold"
    for number, step in enumerate(steps, 1):
        text, command = setup_steps.with_command(step)
        yield from _wrap(text, width, lead=f"{number:>3}. ")
        if command:  # it is never broken, so that it can be pasted
            yield f"       {printable(command)}", "cyan"
    yield from [GAP] if steps else []


def _time(minutes: float, rates: Rates) -> str:
    return f"{hours(minutes)} ({days(minutes, rates.hours_per_day)} person-days)"


def _amount(figures: Figures, result: Result) -> str:
    caveats = [caveat.upper() if caveat == INCOMPLETE else caveat for caveat in figures.caveats]
    if figures.is_unsized:
        return f"{UNSIZED}, {INCOMPLETE.upper()}" if INCOMPLETE in figures.caveats else UNSIZED
    return ", ".join([_time(figures.total.minutes, result.yardstick.rates), *caveats])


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
    if figures.no_gpu_code:
        yield from _wrap(figures.no_gpu_code, width, "bold")
        return
    yield from _wrap(f"{_amount(figures, result)}. {figures.no_work}", width, "bold", "Estimate: ")
    yield from _grade(result.summary.grade, result.summary.grade_reason or "", width)
    yield from _listing([*_unpriced(result.summary), "testing and tuning"], width, "  Not priced: ", 2, "dim")


def _estimate(result: Result, figures: Figures, width: int, short: bool) -> Iterator[Line]:
    summary = result.summary
    yield from _wrap(
        f"{_amount(figures, result)}. The whole project, site by site.", width, "bold", "Estimate: "
    )
    yield from _sum([term for term in figures.terms if term.number or not short] or figures.terms[:1])
    setup = [count(summary.setup_edits, "setup edit")] if summary.setup_edits else []
    yield from _wrap(
        "; ".join([*setup, *_unpriced(summary), "testing, tuning."]), width, "dim", "  Not included: "
    )
    yield GAP
    yield from _table([figures.first, figures.whole], width)
    yield from _grade(None if short else figures.first.grade, figures.reason, width)
    yield from _wrap(figures.reading, width, lead="  ")
    yield from _wrap(WhatIfs(result).notable(figures.first_port), width, lead="  ")
    if parts := [f"{part.name} +{duration(part.cost.minutes)}{part.caveat}" for part in figures.can_wait]:
        yield from _listing(parts, width, "  Can wait: ", 1)


def _table(rows: Sequence[Row], width: int) -> Iterator[Line]:
    cells = [("", "Now", AFTER_FIX, "Grade")]
    cells += [(row.label, str(row.now), str(row.after_fix or "–"), row.grade or "") for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for texts, style in zip(cells, ("dim", "bold", ""), strict=True):
        line = "   ".join(text.ljust(most) for text, most in zip(texts, widths, strict=True)).rstrip()
        if sum(widths) + 9 <= width:
            yield line, style
        elif label := texts[0]:
            yield from _wrap(f"{label}: {texts[1]}. {AFTER_FIX}: {texts[2]}.", width, style)


def _next(result: Result, figures: Figures, width: int) -> Iterator[Line]:
    if steps := next_steps(result, figures):
        yield from [GAP, *_wrap(f"What to do next, in {result.project}/", width, "bold")]
    column = max((len(step.command) for step in steps), default=0)
    for command, purpose in steps:  # a command is never broken, so that it can be pasted
        if column + _NARROWEST <= width:
            yield from _wrap(purpose, width, lead=f"  {printable(command):<{column}}  # ")
        else:
            yield from [(f"  {printable(command)}", ""), *_wrap(purpose, width, "dim", "    # ")]


def _unread(result: Result, width: int, tight: bool) -> Iterator[Line]:
    if (unread := brief.unread(result)) and tight:
        sizes = "; ".join([f"{unread[0].size} ({unread[0].route})", *(code.size for code in unread[1:])])
        yield from _wrap(f"Not sized, so in no figure above: {sizes}", width, "yellow", "  ")
        return
    yield from [GAP, ("Not sized, so in no figure above", "bold yellow")] if unread else []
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


def _details(result: Result, width: int) -> Iterator[Line]:
    """What gives way on a full screen, the last line first."""
    for missing, lead in ((True, "Libraries to replace: "), (False, "Libraries on ROCm:    ")):
        pairs = [f"{c.name} → {c.counterpart or 'none'}" for c in brief.libraries(result, missing)]
        if pairs:
            yield from _listing(pairs, width, lead, 1)
    if found := brief.advice(result):
        placed = _listing([f"{a.title} ({place(a.file, a.line)})" for a in found], width, "Advice: ", 1)
        yield from placed if len(placed) == 1 else _listing([a.title for a in found], width, "Advice: ", 1)


def _causes(causes: Sequence[Cause], width: int, room: int) -> Iterator[Line]:
    """As many as there is room for, one line each."""
    shown = causes[: min(max(room - 2, _FEWEST_CAUSES), _MOST_CAUSES)]
    if shown:
        share = f" ({len(shown)} of {len(causes):,})" if len(shown) < len(causes) else ""
        yield from [GAP, (f"Largest causes in the first port{share}", "bold")]
    column = max((len(str(cause.now)) for cause in shown), default=0)
    for cause in shown:
        title = ", ".join(filter(None, [cause.title, cause.size]))
        title += "" if cause.after_fix.low.is_work else " (fix cures)"
        where = place(cause.place.file, cause.place.line)
        texts = (f"{title}: {where}", f"{title}: {where.rpartition('/')[2]}", title)
        yield from min((_wrap(text, width, lead=f"  {cause.now!s:>{column}}  ") for text in texts), key=len)


def _notes(result: Result, width: int, short: bool) -> Iterator[Line]:
    for label, names in setup_steps.lists(result):
        yield from _listing(names, width, f"{label}: ", 1 if short else 2)
    if gaps := brief.gaps(result, 1, ["package"] if short else []):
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
