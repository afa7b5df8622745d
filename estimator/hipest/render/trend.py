"""A history as text, as JSON and as a page with a chart."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple

from markupsafe import Markup

from hipest.model.result import HISTORY_VERSION, Point
from hipest.plan.figures import FIRST_PORT, INCOMPLETE, UNSIZED, WHOLE
from hipest.render import templating
from hipest.render.changes import signed
from hipest.render.json import render as as_json
from hipest.tracking.history import Step, Trend, analyse, moment
from hipest.util.words import count, hours

_MOST_ROWS = 12
_TITLE_ROOM = 44
_DATE_TICKS = 5
_MARKER, _MARKER_SHARE = 17, 5.5
"""A numbered marker's size in pixels, and in percent of a phone's width."""
_DAY = 24 * 3600


def chart(points: Sequence[Point]) -> Markup:
    """Inline SVG, coloured by the page's CSS variables. Empty where there are no points."""
    return _markup("trend_chart.svg", points, chart=_lay_out(analyse(points))) if points else Markup()


def section(points: Sequence[Point]) -> Markup:
    """The chart with its summary and its largest moves, for the report."""
    return _markup("report/trend.html", points, svg=chart(points))


def html(points: Sequence[Point]) -> str:
    return str(_markup("trend.html", points, svg=chart(points)))


def text(points: Sequence[Point]) -> str:
    """Its table has evenly spread rows, with the first and the last."""
    chosen = sorted({round(row * (len(points) - 1) / (_MOST_ROWS - 1)) for row in range(_MOST_ROWS)})
    page = templating.text("trend.txt", _context(points) | {"rows": [points[n] for n in chosen]}, **_FILTERS)
    return "\n".join(line.rstrip() for line in page.split("\n"))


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


def _context(points: Sequence[Point]) -> dict[str, object]:
    trend = analyse(points)
    project = next((point.project for point in reversed(points) if point.project), None)
    return {"trend": trend, "project": project, "summary": list(_summary(trend))}


def _markup(name: str, points: Sequence[Point], **more: object) -> Markup:
    return Markup(templating.environment(**_FILTERS).get_template(name).render(_context(points), **more))


def _commits(step: Step) -> str:
    """One commit, or a range as git writes it where the history leaves some out."""
    last = step.after.revision.commit[:8]
    return last if step.one_commit else f"{step.before.revision.commit[:8]}..{last}"


def _cause(step: Step) -> str:
    """A subject only where one commit made the move. The last commit of a range may have done nothing."""
    if step.one_commit:
        return step.after.revision.subject
    return f"Somewhere in the commits from {_day(step.before)} to {_day(step.after)}"


def _day(point: Point) -> str:
    return point.revision.date[:10]


def _advice(moves: Sequence[Step]) -> str:
    """How to find the commit behind the largest move that is known only as a range. Empty if none is."""
    ranges = [_commits(step) for step in moves if not step.one_commit]
    return f"To find the commit in a range, run hipest trend --git --ref {ranges[0]}" if ranges else ""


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


_FILTERS = {
    "signed": signed,
    "commits": _commits,
    "cause": _cause,
    "advice": _advice,
    "first_port": _first_port,
    "marks": _marks,
}


def _summary(trend: Trend) -> Iterator[str]:
    points = trend.points
    first, last = (f"{hours(point.minutes)} on {_day(point)}" for point in (points[0], points[-1]))
    if trend.steps:
        yield f"From {first} to {last}, over {count(len(points), 'point')}."
    else:
        yield f"{last}. A trend needs a second commit."
    if any(step.minutes is not None for step in trend.steps):
        yield f"From changes to the code: {signed(trend.code_minutes)}."
    if trend.other_minutes:
        yield f"Across changes of yardstick or incomplete scans: {signed(trend.other_minutes)}."
    known = [f"{_first_port(p)} on {_day(p)}" for p in points if p.first_port_minutes is not None]
    if known:
        yield f"{FIRST_PORT}: from {known[0]} to {known[-1]}." if known[1:] else f"{FIRST_PORT}: {known[0]}."


class Panel(NamedTuple):
    title: str
    top: float
    bottom: float
    ticks: list[tuple[float, str]]
    ys: list[float | None]
    """None where a point lacks the figure."""
    path: str


class Chart(NamedTuple):
    xs: list[float]
    dates: list[tuple[float, str]]
    panels: list[Panel]
    moves: list[tuple[float, float, Step]]


def _lay_out(trend: Trend) -> Chart:
    """Step plots over one time axis. y is in pixels, and x in percent, so that they fit any screen."""
    points = trend.points
    xs, dates = _time_axis(points)
    gaps = {index for index, step in enumerate(trend.steps, 1) if step.differences}
    first_ports = [point.first_port_minutes for point in points]
    panels: list[Panel] = []
    for title, height, values in (
        (f"{WHOLE}, in hours", 190, [point.minutes / 60 for point in points]),
        (f"{FIRST_PORT}, in hours", 100, [minutes and minutes / 60 for minutes in first_ports]),
        ("Manual sites", 100, [point.manual_sites for point in points]),
        ("Libraries with no HIP equivalent", 60, [point.missing_libraries for point in points]),
    ):
        top = (panels[-1].bottom if panels else 0) + _TITLE_ROOM
        if any(value is not None for value in values):
            panels.append(_panel(title, top, height, values, xs, gaps))
    index_of = {point.revision.commit: index for index, point in enumerate(points)}
    moved = [(index_of[step.after.revision.commit], step) for step in trend.moves[:5]]
    markers = [(xs[index], panels[0].ys[index] or 0, step) for index, step in moved]
    return Chart(xs, dates, panels, _apart(markers, panels[0]))


def _apart(markers: list[tuple[float, float, Step]], panel: Panel) -> list[tuple[float, float, Step]]:
    """A marker that would cover an earlier one, even on a phone, moves towards the panel's middle."""
    placed: list[tuple[float, float, Step]] = []
    for x, y, step in markers:
        shift = _MARKER if y < (panel.top + panel.bottom) / 2 else -_MARKER
        while any(abs(x - a) < _MARKER_SHARE and abs(y - b) < _MARKER for a, b, _ in placed):
            y += shift
        placed.append((x, y, step))
    return placed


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
