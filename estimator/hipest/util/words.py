"""Numbers and names as people read them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def hours(minutes: float) -> str:
    """Never `0.0 h` for work that costs something."""
    if 0 < minutes < 3:
        return "<0.1 h"
    return f"{minutes / 60:,.1f} h"


def duration(minutes: float) -> str:
    return f"{round(minutes, 1):g} min" if minutes < 60 else hours(minutes)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Control characters from scanned code or file names, spelt out so that no terminal obeys them."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def days(minutes: float, hours_per_day: float) -> str:
    """Person-days, without the unit. Never `0.0` for work that costs something."""
    value = minutes / 60 / hours_per_day
    return "<0.1" if 0 < value < 0.05 else f"{value:,.1f}"


def percent(part: float, whole: float) -> str:
    """Never a false `0%` or `100%`."""
    if not whole:
        return "–"
    value = 100 * part / whole
    return "<1%" if 0 < value < 1 else ">99%" if 99 < value < 100 else f"{value:.0f}%"


def fraction(part: int, whole: int) -> str:
    """Both numbers and the percentage, which is never a false 0.0% or 100.0%."""
    if not whole:
        return "0 of 0"
    value = 100 * part / whole
    return f"{part:,} of {whole:,} ({min(max(value, 0.1), 99.9) if 0 < part < whole else value:.1f}%)"


def place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""


def some(names: Iterable[str], most: int) -> str:
    """The first distinct names, and how many are left out."""
    distinct = list(dict.fromkeys(names))
    return and_more(", ".join(distinct[:most]), len(distinct) - most)


def and_more(shown: str, left_out: int) -> str:
    return f"{shown} and {left_out:,} more" if left_out > 0 else shown


def fill(template: str, values: Mapping[str, str]) -> str:
    """A rule's text with its `{placeholders}` filled in. Other braces are code, and stay."""
    pieces = [*_pieces(template)]
    pieces[1::2] = [values.get(field[1:-1], field) for field in pieces[1::2]]
    return "".join(pieces)


@lru_cache(1024)
def _pieces(template: str) -> tuple[str, ...]:
    return tuple(re.split(r"(\{\w+\})", template))
