"""Reads the hours that finished ports or work items took."""

import re
from collections.abc import Mapping
from pathlib import Path

from hipest import plan
from hipest.errors import HipestError
from hipest.model import Rates, Result
from hipest.model.calibration import Actual
from hipest.model.stored import load_result
from hipest.util.sheet import Sheet, number, read_sheet
from hipest.util.words import count, some

_SCOPES = {"": False, "whole": False, "first": True}
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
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
        first = self._scope is not None and _is_first_port(row[self._scope], self._scope)
        if first and not result.components:
            raise HipestError(f"{written} has no first port; scan that commit again with this release")
        free = dict.fromkeys(self._own_rates, 0.0)
        units = [Rates(1, 0, 0, 8, free), Rates(0, 1, 0, 8, free), Rates(0, 0, 1, 8, free)]
        charges = tuple(_estimate(result, rates, first) for rates in units)
        fixed = _estimate(result, Rates(0, 0, 0, 8, dict(self._own_rates)), first)
        if not (any(charges) or fixed):
            raise HipestError(f"{written} has no work in it; use the result from before the port")
        return Actual(charges, fixed, minutes)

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
    named = (c for c in sheet.columns if c == "scope" or _scope_word(c) in ("whole", "first"))
    telling = (
        column
        for column in sheet.columns
        if any(_scope_word(row[column]) in ("whole", "first") for row in sheet.rows.values())
    )
    return next(named, None) or next(telling, None)


def _is_first_port(cell: str, column: str) -> bool:
    word, asked = _scope_word(cell), _scope_word(column)
    if asked in ("whole", "first") and word in _ANSWERS:
        return _ANSWERS[word] == _SCOPES[asked]
    if word not in _SCOPES:
        raise HipestError(f"{cell!r} is neither whole nor first")
    return _SCOPES[word]


def _estimate(result: Result, rates: Rates, first_port: bool) -> float:
    summary = plan.priced(result, rates).summary
    return (summary.first_port_minutes or 0) if first_port else summary.minutes
