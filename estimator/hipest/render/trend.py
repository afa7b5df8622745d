"""A history as text, as JSON and as a page with a chart."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate, islice
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from hipest.model.result import HISTORY_VERSION, Point
from hipest.plan.figures import FIRST_PORT, INCOMPLETE, UNSIZED, WHOLE
from hipest.render import brief, templating
from hipest.render.changes import signed
from hipest.render.json import render as as_json
from hipest.tracking.history import Step, Trend, analyse, moment
from hipest.util.words import count, hours, printable

_MOST_ROWS = 12
_TITLE_ROOM, _AXIS_ROOM = 44, 28
_DATE_TICKS = 5
_MARKER, _MARKER_SHARE = 17, 5.5
"""A numbered marker's size in pixels, and in percent of a phone's width."""
_DAY = 24 * 3600


def chart(points: Sequence[Point]) -> Markup:
    """Inline SVG, coloured by the page's CSS variables. Empty where there are no points."""
    if not points:
        return Markup()
    layout = _lay_out(analyse(points))
    return Markup(_template("trend_chart.svg").render(chart=layout))


def section(points: Sequence[Point]) -> Markup:
    """The chart with its summary and its largest moves, for the trend page and the report."""
    trend = analyse(points)
    parts = {"summary": list(_summary(trend)), "advice": _advice(trend.moves), "trend_svg": chart(points)}
    return Markup(_template("report/trend.html").render(parts, trend=trend))


def html(points: Sequence[Point]) -> str:
    return _template("trend.html").render(
        trend=analyse(points), project=_project(points), basis=_basis(points[-1]), section=section(points)
    )


def json(points: Sequence[Point]) -> str:
    trend = analyse(points)
    figures = {
        "history_version": HISTORY_VERSION,
        "code_minutes": trend.code_minutes,
        "other_minutes": trend.other_minutes,
        "moves": [
            {
                "from": step.before.revision.commit,
                "to": step.after.revision.commit,
                "one_commit": step.one_commit,
                "minutes": step.minutes,
            }
            for step in trend.moves
        ],
        "yardstick_changes": [
            {"commit": step.after.revision.commit, "differences": step.differences}
            for step in trend.steps
            if step.differences
        ],
        "points": points,
    }
    return as_json(figures)


def text(points: Sequence[Point]) -> str:
    trend = analyse(points)
    lines = [
        " ".join(filter(None, [_project(points), _basis(points[-1])])),
        *_summary(trend),
        "",
        *_table(points),
    ]
    if trend.moves:
        lines += ["", "Largest moves"]
        lines += [
            f"  {signed(step.minutes or 0):>10}  {_commits(step)}  {_cause(step)[:70]}"
            for step in trend.moves[:5]
        ]
        lines += _advice(trend.moves[:5])
    if marked := [step for step in trend.steps if step.differences]:
        lines += ["", "Yardstick changes"]
        lines += [f"  {s.after.revision.commit[:8]}  {'; '.join(map(str, s.differences))}" for s in marked]
    return "".join(printable(line).rstrip() + "\n" for line in lines)


def _commits(step: Step) -> str:
    """One commit, or a range as git writes it where the history leaves some out."""
    last = step.after.revision.commit[:8]
    return last if step.one_commit else f"{step.before.revision.commit[:8]}..{last}"


def _cause(step: Step) -> str:
    """A subject only where one commit made the move. The last commit of a range may have done nothing."""
    if step.one_commit:
        return step.after.revision.subject
    return (
        f"Somewhere in the commits from {step.before.revision.date[:10]} to {step.after.revision.date[:10]}"
    )


def _advice(moves: Sequence[Step]) -> list[str]:
    """How to find the commit behind the largest move that is known only as a range."""
    ranges = (step.after.revision.commit[:8] for step in moves if not step.one_commit)
    how = "To find the commit in a range, run hipest trend --git with --every commit --ref {} --last 50."
    return [how.format(end) for end in islice(ranges, 1)]


def _project(points: Sequence[Point]) -> str | None:
    return next((point.project for point in reversed(points) if point.project), None)


def _basis(point: Point) -> str:
    return f"for {brief.gpu(point.yardstick.target)} on ROCm {point.yardstick.rocm}"


def _first_port(point: Point) -> str:
    if point.first_port_minutes is None:
        return "–"
    time = hours(point.first_port_minutes)
    return f"{time} ({point.first_port_grade})" if point.first_port_grade else time


def _marks(point: Point) -> str:
    holds = {
        INCOMPLETE: point.skipped_files,
        UNSIZED: point.grade == "not-sized",
        "with uncommitted changes": point.dirty,
    }
    return "".join(f" ({mark})" for mark in holds if holds[mark])


def _summary(trend: Trend) -> Iterator[str]:
    first, last = trend.points[0], trend.points[-1]
    if not trend.steps:
        yield f"{hours(last.minutes)} on {last.revision.date[:10]}. A trend needs a second commit."
        yield from _first_port_summary(trend.points)
        return
    yield (
        f"From {hours(first.minutes)} on {first.revision.date[:10]} to {hours(last.minutes)} "
        f"on {last.revision.date[:10]}, over {count(len(trend.points), 'point')}."
    )
    if any(step.minutes is not None for step in trend.steps):
        yield f"From changes to the code: {signed(trend.code_minutes)}."
    if trend.other_minutes:
        yield f"Across changes of yardstick or incomplete scans: {signed(trend.other_minutes)}."
    yield from _first_port_summary(trend.points)


def _first_port_summary(points: Sequence[Point]) -> Iterator[str]:
    known = [point for point in points if point.first_port_minutes is not None]
    ends = [f"{_first_port(point)} on {point.revision.date[:10]}" for point in known[:1] + known[1:][-1:]]
    if ends:
        yield f"{FIRST_PORT}: {'from ' if ends[1:] else ''}{' to '.join(ends)}."


def _table(points: Sequence[Point]) -> Iterator[str]:
    """Evenly spread rows, with the first and the last."""
    chosen = sorted({round(row * (len(points) - 1) / (_MOST_ROWS - 1)) for row in range(_MOST_ROWS)})
    most = max(point.minutes for point in points) or 1
    column = max((len(_first_port(p)) for p in points if p.first_port_minutes is not None), default=0)
    heading = "  First port" if column else ""
    yield f"  {'Date':10}  {'Commit':8}  {'Estimate':>10}  {'Manual':>7}  {'Libraries':>9}{heading}"
    for point in (points[index] for index in chosen):
        first = f"{_first_port(point):<{column}}  " if column else ""
        yield (
            f"  {point.revision.date[:10]}  {point.revision.commit[:8]}  {hours(point.minutes):>10}  "
            f"{point.manual_sites:>7,}  {point.missing_libraries:>9,}  "
            f"{first}{'#' * round(20 * point.minutes / most)}{_marks(point)}"
        )
    if len(chosen) < len(points):
        yield f"  ({len(chosen)} of {len(points):,} points; the HTML and JSON have all)"


def _template(name: str) -> jinja2.Template:
    filters = {
        "signed": signed,
        "printable": printable,
        "commits": _commits,
        "cause": _cause,
        "marks": _marks,
    }
    return templating.environment(first_port=_first_port, **filters).get_template(name)


class Panel(NamedTuple):
    title: str
    top: float
    bottom: float
    ticks: list[tuple[float, str]]
    ys: list[float | None]
    """None where a point lacks the figure."""
    path: str


class TrendLayout(NamedTuple):
    trend: Trend
    height: float
    xs: list[float]
    panels: list[Panel]
    dates: list[tuple[float, str]]
    marks: list[tuple[float, Step]]
    """Where the yardstick changed."""
    moves: list[tuple[float, float, Step]]


def _lay_out(trend: Trend) -> TrendLayout:
    """Step plots over one time axis. y is in pixels, and x in percent, so that they fit any screen."""
    points = trend.points
    xs, dates = _time_axis(points)
    gaps = {0, *(index for index, step in enumerate(trend.steps, 1) if step.differences)}
    panels: list[Panel] = []
    for title, height, values in (
        (f"{WHOLE}, in hours", 190, [point.minutes / 60 for point in points]),
        (f"{FIRST_PORT}, in hours", 100, [_hours(point.first_port_minutes) for point in points]),
        ("Manual sites", 100, [point.manual_sites for point in points]),
        ("Libraries with no HIP equivalent", 60, [point.missing_libraries for point in points]),
    ):
        top = (panels[-1].bottom if panels else 0) + _TITLE_ROOM
        if any(value is not None for value in values):
            panels.append(_panel(title, top, height, values, xs, gaps))
    index_of = {point.revision.commit: index for index, point in enumerate(points)}
    moved = [(index_of[step.after.revision.commit], step) for step in trend.moves[:5]]
    return TrendLayout(
        trend,
        panels[-1].bottom + _AXIS_ROOM,
        xs,
        panels,
        dates,
        marks=[(xs[index], trend.steps[index - 1]) for index in sorted(gaps - {0})],
        moves=_apart([(xs[index], panels[0].ys[index] or 0, step) for index, step in moved], panels[0]),
    )


def _apart(markers: list[tuple[float, float, Step]], panel: Panel) -> list[tuple[float, float, Step]]:
    """A marker that would cover an earlier one, even on a phone, moves towards the panel's middle."""
    placed: list[tuple[float, float, Step]] = []
    for x, y, step in markers:
        shift = _MARKER if y < (panel.top + panel.bottom) / 2 else -_MARKER
        while any(abs(x - a) < _MARKER_SHARE and abs(y - b) < _MARKER for a, b, _ in placed):
            y += shift
        placed.append((x, y, step))
    return placed


def _hours(minutes: float | None) -> float | None:
    return None if minutes is None else minutes / 60


def _time_axis(points: Sequence[Point]) -> tuple[list[float], list[tuple[float, str]]]:
    # A commit dated before its parent must not turn the line back.
    times = list(accumulate((moment(point).timestamp() for point in points), max))
    span = times[-1] - times[0]
    if span < _DATE_TICKS * 60:  # too short to label by the minute, so the commits are spread evenly
        shares = [index / (len(points) - 1) for index in range(len(points))] if points[1:] else [0.5]
        xs = [_x(share) for share in shares]
        return xs, [(xs[index], points[index].revision.commit[:8]) for index in sorted({0, len(xs) - 1})]
    form = "%Y-%m-%d" if span >= _DATE_TICKS * _DAY else "%b %d %H:%M"
    shares = [tick / (_DATE_TICKS - 1) for tick in range(_DATE_TICKS)]
    dates = [
        (_x(share), datetime.fromtimestamp(times[0] + share * span, UTC).strftime(form)) for share in shares
    ]
    return [_x((time - times[0]) / span) for time in times], dates


def _x(share: float) -> float:
    return round(100 * share, 2)


def _panel(
    title: str, top: float, height: int, values: Sequence[float | None], xs: Sequence[float], gaps: set[int]
) -> Panel:
    largest = max(value or 0 for value in values) or 1
    step = _round_step(largest / (height // 45 + 1))
    if isinstance(largest, int):
        step = max(step, 1)
    steps = math.ceil(largest / step)

    def y(value: float) -> float:
        return round(top + height * (1 - value / (steps * step)), 1)

    ys = [None if value is None else y(value) for value in values]
    # The figure holds until the next commit. The line lifts where the yardstick changes, as that is no slope.
    path = ""
    for index, (x, before, now) in enumerate(zip(xs, [None, *ys], ys, strict=False)):
        if before is not None:
            path += f"H{x}"
        if now is not None:
            path += f"M{x} {now}" if before is None or index in gaps else f"V{now}"
    ticks = [(y(tick * step), f"{tick * step:,.10g}") for tick in range(steps + 1)]
    return Panel(title, top, top + height, ticks, ys, path)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(least, 0.001)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
