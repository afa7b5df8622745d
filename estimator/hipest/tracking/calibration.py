"""Reads the hours that finished ports or work items took, and fits the rates to them.

The hours scatter around the estimate in proportion to it (a gamma model), so that a large port does not drown
the small ones. Each rate is its default times a positive factor, which is 1 unless the rows say otherwise.
"""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from hipest.errors import HipestError
from hipest.model import SCHEMA_VERSION, Rates
from hipest.plan.pricing import Prices, whole
from hipest.tracking.stored import load_result
from hipest.util.sheet import Sheet, number, read_sheet
from hipest.util.words import count, some

FITTED_RATES = ("auto_minutes", "manual_minutes", "library_hours")


class Actual(NamedTuple):
    """One finished port or work item."""

    charges: tuple[float, ...]
    """For each of `FITTED_RATES`, the minutes that one unit of that rate adds to the estimate."""
    fixed_minutes: float
    """What rules with a rate of their own add."""
    minutes: float
    """Really spent."""


class FittedRate(Struct, frozen=True):
    name: str
    default: float
    fitted: float
    low: float
    high: float
    """With `low`: where the fit puts the rate nine times in ten."""
    determined: bool
    """The rows say more about it than the default does."""


class Calibration(Struct, frozen=True, kw_only=True):
    """What `hipest calibrate` gives."""

    schema_version: int
    rates: Rates
    fit: tuple[FittedRate, ...]
    rows: int
    error_before: float
    """At the default rates: the sum of the rows' errors, as a share of the hours spent."""
    error_after: float | None
    """The same, each row priced by rates that were fitted without it. Null for a single row."""
    notes: tuple[str, ...]


_SCOPE_WORDS = ("whole", "first")
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")
_Row = Mapping[str, str]


class Actuals:
    """The rows of one CSV file. Rules in `own_rates` keep their rate, and so are not fitted."""

    def __init__(self, path: Path, own_rates: Mapping[str, float]) -> None:
        self._folder, self._own_rates = path.parent, own_rates
        self.rows: list[Actual] = []
        self.notes: list[str] = []
        sheet = read_sheet(path)
        self.are_ports = "result" in sheet.columns
        column = self._hours_column(sheet, path)
        self._scope = _scope_column(sheet)
        mark, unfinished = sheet.decimal_mark(column), 0
        for line, row in sheet.rows.items():
            if not (self.are_ports or row[column]):
                unfinished += row["kind"].lower() != "skipped"
                continue
            try:
                minutes = _minutes(row[column], mark)
                self.rows.append(self._port(row, minutes) if self.are_ports else self._item(row, minutes))
            except HipestError as error:
                raise HipestError(f"{path}, row {line}: {error}") from error
        if not any(row.minutes for row in self.rows):
            raise HipestError(f"{path} has no row with hours in its column {column}")
        if unfinished:
            self.notes.append(f"Left out: {count(unfinished, 'row')} with no actual hours.")

    def _hours_column(self, sheet: Sheet, path: Path) -> str:
        actual = [c for c in sheet.columns if re.search("actual|spent", c) and not re.search("min|day", c)]
        if self.are_ports and (actual or "hours" in sheet.columns):
            return [*actual, "hours"][0]
        if actual and {"kind", "sites"} <= set(sheet.columns):
            return max(actual, key=lambda column: sum(bool(row[column]) for row in sheet.rows.values()))
        raise HipestError(
            f"{path} needs the columns result and hours, or must be a work-item CSV with a column "
            f"actual_hours; it has {some(filter(None, sheet.columns), 6)}"
        )

    def _port(self, row: _Row, minutes: float) -> Actual:
        if not (row["result"] and minutes):
            raise HipestError("a port needs a result and more than 0 hours")
        written = Path(row["result"].replace("\\", "/"))
        is_beside = (self._folder / written).exists() or not written.exists()
        result = load_result(self._folder / written if is_beside else written)
        if result.skipped or result.summary.grade == "not-sized":
            self.notes.append(f"{written} does not cover all of its project, which makes the rates too high.")
        is_first = self._scope is not None and _is_first_port(row[self._scope], self._scope)
        charges = result.summary.first_port_charges if is_first else whole(result.summary)
        if charges is None:
            raise HipestError(f"{written} has no first port; scan that commit again with this release")
        cost = Prices(Rates(0, 0, 0, 8, dict(self._own_rates))).of(charges)
        auto, manual, libraries, *_ = cost.counts
        if not (auto or manual or libraries or cost.minutes):
            raise HipestError(f"{written} has no work in it; use the result from before the port")
        return Actual((auto, manual, 60 * libraries), cost.minutes, minutes)

    def _item(self, row: _Row, minutes: float) -> Actual:
        kind = row["kind"].lower()
        if kind == "library":
            return Actual((0, 0, 60), 0, minutes)
        if kind not in ("auto", "manual", "setup"):
            raise HipestError(f"the kind {row['kind']!r} is none of auto, manual, setup and library")
        if not (sites := number(row["sites"], "," if re.fullmatch(r"\d+\.\d{3}", row["sites"]) else ".")):
            raise HipestError(f"{row['sites']!r} is not a number of sites")
        # A group of setup edits is priced as one fix and its repeats.
        auto, manual = {"auto": (sites, 0), "manual": (0, sites), "setup": (sites - 1, 1)}[kind]
        if (rule := row.get("rule", "")) in self._own_rates:
            return Actual((auto, 0, 0), manual * self._own_rates[rule], minutes)
        return Actual((auto, manual, 0), 0, minutes)


def _minutes(cell: str, decimal_mark: str) -> float:
    if clock := re.fullmatch(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d))?", cell):
        return 60 * int(clock[1]) + int(clock[2]) + int(clock[3] or 0) / 60
    hours = number(re.sub(r"(?i)\s*h(?:ours?|rs?)?$", "", cell), decimal_mark)
    if hours is None:
        raise HipestError(f"{cell!r} is not a number of hours")
    return 60 * hours


def _scope_word(text: str) -> str:
    return re.sub(r"^is_|[\W_]*(working)?[\W_]*(port|project)$", "", text.lower())


def _scope_column(sheet: Sheet) -> str | None:
    """It is called `scope`, or asks as `first_port` does, or has `whole` or `first` in a cell."""
    rows = sheet.rows.values()
    named = (c for c in sheet.columns if c == "scope" or _scope_word(c) in _SCOPE_WORDS)
    telling = (c for c in sheet.columns if any(_scope_word(row[c]) in _SCOPE_WORDS for row in rows))
    return next(named, None) or next(telling, None)


def _is_first_port(cell: str, column: str) -> bool:
    word, asked = _scope_word(cell), _scope_word(column)
    if asked in _SCOPE_WORDS and word in _YES + _NO:
        return (word in _YES) == (asked == "first")
    if word and word not in _SCOPE_WORDS:
        raise HipestError(f"{cell!r} is neither whole nor first")
    return word == "first"


_Array = NDArray[numpy.float64]
_USUAL_SCATTER = 0.3  # of the hours around a right estimate, until the rows show their own
_NINE_IN_TEN = 1.645  # standard deviations
_MOST_FOLDS = 10
_FEW_ROWS = 5
_HIGHEST_RATE = 1e6


def calibrate(actuals: Actuals, defaults: Rates) -> Calibration:
    start = numpy.array([getattr(defaults, name) for name in FITTED_RATES])
    parts = numpy.array([row.charges for row in actuals.rows]) * start
    fixed, spent = numpy.array([(row.fixed_minutes, row.minutes) for row in actuals.rows], dtype=float).T
    factors, spread = _fit(parts, fixed, spent)
    fit = tuple(map(_fitted_rate, FITTED_RATES, start, factors, spread))
    before = _error(parts.sum(axis=1) + fixed, spent)
    after = _error(_held_out(parts, fixed, spent), spent) if len(spent) > 1 else None
    return Calibration(
        schema_version=SCHEMA_VERSION,
        rates=replace(defaults, **{rate.name: rate.fitted for rate in fit}),
        fit=fit,
        rows=len(spent),
        error_before=before,
        error_after=after,
        notes=(*_caveats(actuals, before, after), *actuals.notes),
    )


def _fitted_rate(name: str, default: float, factor: float, spread: float) -> FittedRate:
    rate, doubt = default * factor, math.exp(_NINE_IN_TEN * spread)
    low, high = _rounded(rate / doubt), _rounded(rate * doubt)
    return FittedRate(name, float(default), _rounded(rate), low, high, bool(spread**2 < 0.5))


def _fit(parts: _Array, fixed: _Array, spent: _Array) -> tuple[_Array, _Array]:
    """Each rate's factor and the standard deviation of its logarithm, which is 1 before any row is seen."""
    telling = parts.any(axis=1)
    parts, fixed, spent = parts[telling], fixed[telling], spent[telling]
    logs, scatter = numpy.zeros(parts.shape[1]), _USUAL_SCATTER**2
    for _ in range(200):  # Fisher scoring, in short steps
        costs = parts * numpy.exp(logs)
        expected = costs.sum(axis=1) + fixed
        shares, misses = costs / expected[:, None], spent / expected - 1
        covariance = numpy.linalg.inv(shares.T @ shares / scatter + numpy.eye(len(logs)))
        step = covariance @ (shares.T @ misses / scatter - logs)
        logs += step / max(2, 4 * numpy.abs(step).max())
        spare_rows = len(spent) - (len(logs) - covariance.trace())
        scatter = (_USUAL_SCATTER**2 + numpy.minimum(misses**2, 1).sum()) / (1 + spare_rows)
    return numpy.exp(logs), numpy.sqrt(covariance.diagonal())


def _held_out(parts: _Array, fixed: _Array, spent: _Array) -> _Array:
    """Each row's estimate at rates that were fitted without it."""
    estimates, folds = fixed.copy(), numpy.arange(len(spent)) % _MOST_FOLDS
    for held in (folds == fold for fold in numpy.unique(folds)):
        estimates[held] += parts[held] @ _fit(parts[~held], fixed[~held], spent[~held])[0]
    return estimates


def _error(estimates: _Array, spent: _Array) -> float:
    return round(float(numpy.abs(estimates - spent).sum() / spent.sum()), 4)


def _rounded(rate: float) -> float:
    return float(f"{min(rate, _HIGHEST_RATE):.3g}")


def _caveats(actuals: Actuals, before: float, after: float | None) -> list[str]:
    noun = "port" if actuals.are_ports else "work item"
    if after is None:
        return [
            f"One {noun} proves little: any rates can be made to match it, and none is left to test them on."
        ]
    notes = []
    if len(actuals.rows) < _FEW_ROWS:
        notes.append(f"{count(len(actuals.rows), noun)} prove little. Fit again when there are more.")
    if after >= before:
        notes.append("On rows left out, the fitted rates do no better than the defaults. Keep the defaults.")
    return notes
