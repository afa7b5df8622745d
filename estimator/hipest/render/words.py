"""Numbers and names as people read them."""

import re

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
