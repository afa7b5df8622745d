"""A history as text, as JSON and as a page with a chart."""

from collections.abc import Iterator, Sequence
from itertools import islice

import jinja2
import msgspec
from markupsafe import Markup

from hipest.model.result import HISTORY_VERSION, Point
from hipest.render import gpus, templating, trend_layout
from hipest.render.changes import signed
from hipest.tracking.trend import Step, Trend, analyse
from hipest.util.words import count, hours, printable

_MOST_ROWS = 12


def chart(points: Sequence[Point]) -> Markup:
    """Inline SVG, coloured by the page's CSS variables. Empty where there are no points."""
    if not points:
        return Markup()
    layout = trend_layout.lay_out(analyse(points))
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
    return msgspec.json.format(msgspec.json.encode(figures), indent=1).decode() + "\n"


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
            f"  {signed(step.minutes or 0):>10}  {commits(step)}  {cause(step)[:70]}"
            for step in trend.moves[:5]
        ]
        lines += _advice(trend.moves[:5])
    if marked := [step for step in trend.steps if step.differences]:
        lines += ["", "Yardstick changes"]
        lines += [f"  {s.after.revision.commit[:8]}  {'; '.join(map(str, s.differences))}" for s in marked]
    return "".join(printable(line).rstrip() + "\n" for line in lines)


def commits(step: Step) -> str:
    """One commit, or a range as git writes it where the history leaves some out."""
    last = step.after.revision.commit[:8]
    return last if step.one_commit else f"{step.before.revision.commit[:8]}..{last}"


def cause(step: Step) -> str:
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
    return f"for {gpus.named(point.yardstick.target)} on ROCm {point.yardstick.rocm}"


def first_port(point: Point) -> str:
    if point.first_port_minutes is None:
        return "–"
    return hours(point.first_port_minutes) + f" ({point.first_port_grade})" * bool(point.first_port_grade)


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
    ends = [f"{first_port(point)} on {point.revision.date[:10]}" for point in known[:1] + known[1:][-1:]]
    if ends:
        yield f"First working port: {'from ' * (len(ends) > 1)}{' to '.join(ends)}."


def _table(points: Sequence[Point]) -> Iterator[str]:
    """Evenly spread rows, with the first and the last."""
    chosen = sorted({round(row * (len(points) - 1) / (_MOST_ROWS - 1)) for row in range(_MOST_ROWS)})
    most = max(point.minutes for point in points) or 1
    column = max((len(first_port(p)) for p in points if p.first_port_minutes is not None), default=0)
    heading = "  First port" * bool(column)
    yield f"  {'Date':10}  {'Commit':8}  {'Estimate':>10}  {'Manual':>7}  {'Libraries':>9}{heading}"
    for point in (points[index] for index in chosen):
        marks = " (incomplete)" * bool(point.skipped_files) + " (with uncommitted changes)" * point.dirty
        marks += " (not sized)" * (point.grade == "not-sized")
        first = f"{first_port(point):<{column}}  " * bool(column)
        yield (
            f"  {point.revision.date[:10]}  {point.revision.commit[:8]}  {hours(point.minutes):>10}  "
            f"{point.manual_sites:>7,}  {point.missing_libraries:>9,}  "
            f"{first}{'#' * round(20 * point.minutes / most)}{marks}"
        )
    if len(chosen) < len(points):
        yield f"  ({len(chosen)} of {len(points):,} points; the HTML and JSON have all)"


def _template(name: str) -> jinja2.Template:
    environment = templating.environment()
    environment.filters |= {"hours": hours, "signed": signed, "printable": printable, "commits": commits}
    environment.filters |= {"cause": cause, "first_port": first_port}
    return environment.get_template(name)
