"""Where everything goes in the trend chart: step plots over one time axis.

x is in percent of the width, so that the chart fits any screen, and y is in pixels.
"""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple

from hipest.model.result import Point
from hipest.tracking.history import moment
from hipest.tracking.trend import Step, Trend

_TITLE_ROOM, _AXIS_ROOM = 44, 28
_DATE_TICKS = 5
_MARKER, _MARKER_SHARE = 17, 5.5
"""A numbered marker's size in pixels, and in percent of a phone's width."""
_DAY = 24 * 3600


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


def lay_out(trend: Trend) -> TrendLayout:
    points = trend.points
    xs, dates = _time_axis(points)
    gaps = {0, *(index for index, step in enumerate(trend.steps, 1) if step.differences)}
    panels: list[Panel] = []
    for title, height, values in (
        ("Whole project, in hours", 190, [point.minutes / 60 for point in points]),
        ("First working port, in hours", 100, [_hours(point.first_port_minutes) for point in points]),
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
        path += f"H{x}" * (before is not None)
        if now is not None:
            path += f"M{x} {now}" if before is None or index in gaps else f"V{now}"
    ticks = [(y(tick * step), f"{tick * step:,.10g}") for tick in range(steps + 1)]
    return Panel(title, top, top + height, ticks, ys, path)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(least, 0.001)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
