"""The figures of a trend: how far the code moved the estimate, and at which commits."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import pandas

from hipest.model import Rates
from hipest.model.result import Difference, Point
from hipest.plan import pricing
from hipest.tracking.yardsticks import comparable, differences

_MOST_MOVES = 10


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
    moved = pandas.Series([step.minutes for step in steps], dtype=float).dropna()
    largest = moved[moved != 0].abs().nlargest(_MOST_MOVES)
    code = round(float(moved.sum()), 4)
    other = round(points[-1].minutes - points[0].minutes - code, 2) if points else 0
    return Trend(points, steps, code, other, [steps[index] for index in largest.index])


def _step(before: Point, after: Point) -> Step:
    found, rates = differences(before.yardstick, after.yardstick), after.yardstick.rates
    if before.skipped_files or after.skipped_files or not comparable(found):
        return Step(before, after, found, None)
    return Step(before, after, found, round(_minutes(after, rates) - _minutes(before, rates), 4))


def _minutes(point: Point, rates: Rates) -> float:
    return pricing.price(
        point.auto_sites, point.manual_sites, point.library_units, rates, by_rule=point.by_rule
    ).minutes
