"""Reads CSV as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hipest.errors import HipestError
from hipest.util.files import read_text

_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"
_NUMBER = re.compile(r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
_TOO_LARGE, _PLACES = 1e9, 15
"""Within these, no sum or ratio of a sheet's numbers overflows."""


class Sheet(NamedTuple):
    columns: list[str]
    """In lower case, with `_` between words."""
    rows: dict[int, dict[str, str]]
    """By the number that a spreadsheet shows. Empty rows are left out."""
    delimiter: str

    def decimal_mark(self, column: str) -> str:
        """Told by the cells that leave no doubt. With commas between cells, `1,234` alone is 1234."""
        cells = [row[column] for row in self.rows.values()]
        plain = [cell for cell in cells if not re.fullmatch(_GROUPED % "[.,]", cell) or {*".,"} <= {*cell}]
        telling = plain if any(re.search("[.,]", cell) for cell in plain) else cells * (self.delimiter != ",")
        return "," if any(re.search(r",[^.]*$", cell) for cell in telling) else "."


def read_sheet(path: Path) -> Sheet:
    text = read_text(path).removeprefix("\ufeff")
    heading = next((line for line in text.split("\n") if line.strip()), "")
    delimiter = max(",;\t", key=heading.count)
    try:
        records = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise HipestError(f"{path} is not a CSV file: {error}") from error
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in enumerate(records, 1))
    filled = [(n, cells) for n, cells in stripped if any(cells) and not (n == 1 and cells[0] == "sep=")]
    if not filled:
        raise HipestError(f"{path} is empty")
    columns = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in filled[0][1]]
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise HipestError(f"{path} has two columns called {twice[0]}")
    return Sheet(columns, {n: _row(columns, cells, f"{path}, row {n}") for n, cells in filled[1:]}, delimiter)


def _row(columns: Sequence[str], cells: Sequence[str], where: str) -> dict[str, str]:
    if any(cells[len(columns) :]):
        raise HipestError(f"{where} has more cells than the heading; is a decimal comma not in quotes?")
    return dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))


def number(cell: str, decimal_mark: str = ".") -> float | None:
    """A number that is not negative, with or without marks between thousands or an exponent."""
    text, thousands = (
        re.sub(r"^\+|(?<=\d)[\s'\u2019](?=\d{3})", "", cell),
        "," if decimal_mark == "." else ".",
    )
    if re.fullmatch(rf"{_GROUPED % re.escape(thousands)}(?:{re.escape(decimal_mark)}\d*)?", text):
        text = text.replace(thousands, "")
    if not _NUMBER.fullmatch(text):
        return None
    value = round(float(text.replace(",", ".")), _PLACES)
    return value if value < _TOO_LARGE else None
