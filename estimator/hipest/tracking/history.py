"""The history file, which has a line of JSON for each commit, and the trend that it shows."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import filelock
import msgspec
import networkx

from hipest.errors import HipestError
from hipest.model import Result, Revision
from hipest.model.price import RuleCounts
from hipest.model.result import HISTORY_VERSION, Difference, Point
from hipest.plan import pricing
from hipest.tracking.yardsticks import comparable, differences
from hipest.util.files import write_atomically

LOCK_SECONDS = 60
_MOST_MOVES = 10
_SOME_LINE = re.compile(rb'^(?:\xef\xbb\xbf)?\{ ?"(?!schema_version)', re.MULTILINE)
_LONE_CR = re.compile(rb"(?<=\})\r+(?=\{)")


class History(NamedTuple):
    points: tuple[Point, ...]
    """Oldest first."""
    unread_lines: tuple[int, ...]
    """The numbers of lines that are damaged or of another version."""


def point_of(result: Result, revision: Revision, parent: str | None, *, dirty: bool = False) -> Point:
    summary = result.summary
    return Point(
        history_version=HISTORY_VERSION,
        revision=revision,
        parent=parent,
        auto_sites=summary.auto_sites,
        manual_sites=summary.manual_sites,
        missing_libraries=summary.missing_libraries,
        library_units=summary.library_units,
        minutes=summary.minutes,
        grade=summary.grade,
        first_port_minutes=summary.first_port_minutes,
        first_port_grade=summary.first_port_grade,
        project=result.project,
        skipped_files=len(result.skipped),
        dirty=dirty,
        by_rule=RuleCounts(result.summary.by_rule.auto, result.summary.by_rule.manual),
        yardstick=result.yardstick,
    )


def moment(point: Point) -> datetime:
    return datetime.fromisoformat(point.revision.date).astimezone(UTC)


def read(path: Path) -> History:
    """A file that does not exist yet is an empty history."""
    return _history(_lines(path))


def record(path: Path, points: Sequence[Point]) -> History:
    """Add the points, each in place of its commit's line. Every other line stays, byte for byte."""
    target = Path(os.path.realpath(path))  # so that two names of one file share a lock
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _locked(target):
            fresh = {point.revision.commit: msgspec.json.encode(point) for point in points}
            replaced, lines = set(fresh), []
            for line in _lines(path):
                old = _parse(line)
                if old is None or old.revision.commit not in replaced:
                    lines.append(line)
                elif old.revision.commit in fresh:
                    lines.append(fresh.pop(old.revision.commit))
            lines += fresh.values()
            write_atomically(target, b"".join(line + b"\n" for line in lines))
    except filelock.Timeout as error:
        raise HipestError(
            f"cannot write {path}: another job has held its lock for {LOCK_SECONDS} s"
        ) from error
    except OSError as error:
        raise HipestError(f"cannot write {path}: {error.strerror}") from error
    return _history(lines)


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    """The lock file is removed while it is still held. A job that waited on it notices, and makes another."""
    lock = Path(f"{target}.lock")
    with filelock.FileLock(lock, timeout=LOCK_SECONDS):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows refuses, and there filelock removes it
                lock.unlink()


def _lines(path: Path) -> list[bytes]:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise HipestError(f"cannot read {path}: {error.strerror}") from error
    # A slip such as `--history result.json` must not get a line added to that file.
    if data.strip() and not _SOME_LINE.search(data):
        raise HipestError(f"{path} is not a hipest history file")
    data = _LONE_CR.sub(b"\n", data)
    return data.removesuffix(b"\n").split(b"\n") if data else []


def _parse(line: bytes) -> Point | None:
    try:
        point = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=Point)
        moment(point)
    except (msgspec.MsgspecError, ValueError, OverflowError, RecursionError):
        return None
    return point if point.history_version == HISTORY_VERSION else None


def _history(lines: Sequence[bytes]) -> History:
    parsed = {number: _parse(line) for number, line in enumerate(lines, 1) if line.strip()}
    # A merge of two copies of the file may hold a commit twice. The later line counts.
    points = {point.revision.commit: point for point in parsed.values() if point}
    return History(_in_order(points), tuple(number for number, point in parsed.items() if point is None))


def _in_order(points: dict[str, Point]) -> tuple[Point, ...]:
    """By date, but never before a parent: a rebase gives many commits one date, and clocks go wrong."""
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(points)
    graph.add_edges_from((p.parent, name) for name, p in points.items() if p.parent and p.parent in points)
    if not networkx.is_directed_acyclic_graph(graph):
        graph.clear_edges()
    order = networkx.lexicographical_topological_sort(graph, lambda name: moment(points[name]).isoformat())
    return tuple(points[name] for name in order)


class Step(NamedTuple):
    """From one point to the next."""

    before: Point
    after: Point
    differences: tuple[Difference, ...]
    minutes: float | None
    """What the code's change added, at the later rates. None where that cannot be told."""

    @property
    def one_commit(self) -> bool:
        return self.after.parent == self.before.revision.commit


class Trend(NamedTuple):
    points: Sequence[Point]
    steps: list[Step]
    code_minutes: float
    """The sum of the steps that can be put down to the code."""
    other_minutes: float
    """The rest of the way from the first point to the last: yardsticks and incomplete scans."""
    moves: list[Step]
    """The largest steps, up or down, largest first."""


def analyse(points: Sequence[Point]) -> Trend:
    steps = [_step(before, after) for before, after in pairwise(points)]
    moves = sorted((step for step in steps if step.minutes), key=lambda step: -abs(step.minutes or 0))
    code = round(math.fsum(step.minutes or 0 for step in moves), 4)
    other = round(points[-1].minutes - points[0].minutes - code, 2) if points else 0
    return Trend(points, steps, code, other, moves[:_MOST_MOVES])


def _step(before: Point, after: Point) -> Step:
    found, rates = differences(before.yardstick, after.yardstick), after.yardstick.rates
    if before.skipped_files or after.skipped_files or not comparable(found):
        return Step(before, after, found, None)
    then, now = (pricing.Prices(rates).of(pricing.whole(point)).minutes for point in (before, after))
    return Step(before, after, found, round(now - then, 4))
