"""Searches one text for many regular expressions.

Most start with `\\b` or a choice, so `re` would try them at every character. Looking first for the plain
text that a match must hold is ten times as fast.
"""

import re
from collections.abc import Iterator
from functools import cache

_PIECE = re.compile(
    r"""(?sx) (?P<repeat> [*+?] | \{\d*,?\d*\} ) | (?P<plain> \\\W | [^\\[()|.^$] )
    | \((?:\?(?:P<\w+>|<?[=!]|[a-z-]*:|[a-z]+)?)? | \[\^?\]?(?:\\.|[^\]\\])*\] | \\?."""
)
_NOT_FOLLOWED = re.compile(r"(?s)\\[\dxuUN]|\(\?[(#]|\(\?[a-z-]*x(?:[a-z-]*:|.*#)|[^\0-\x7f]")
_ANYTHING = frozenset([""])


class Searched:
    def __init__(self, text: str) -> None:
        self.text = text
        self._lower = text.lower() if text.isascii() else None

    def matches(self, pattern: str) -> Iterator[re.Match[str]]:
        if self._lower is None or any(map(self._lower.__contains__, needed_texts(pattern))):
            yield from re.finditer(pattern, self.text)


@cache
def needed_texts(pattern: str) -> frozenset[str]:
    """In lower case. A text that holds none of them has no match."""
    if _NOT_FOLLOWED.search(pattern):
        return _ANYTHING
    blanks = " \t\n\r\f\v" if re.compile(pattern).flags & re.VERBOSE else ""
    return _needed_in_group(piece for piece in _PIECE.finditer(pattern) if piece[0] not in blanks)


def _needed_in_group(pieces: Iterator[re.Match[str]]) -> frozenset[str]:
    """Takes the pieces up to the group's end. Each alternative gives its most telling part."""
    alternatives, run = [[_ANYTHING]], ""
    for piece in pieces:
        parts = alternatives[-1]
        run = run + piece[0][-1].lower() if piece["plain"] else ""
        if piece[0] == ")":
            break
        if piece[0] == "|":
            alternatives.append([_ANYTHING])
        elif piece["repeat"]:
            parts[-1] = _ANYTHING
        elif piece[0].startswith("("):
            inner = _needed_in_group(pieces)
            parts.append(_ANYTHING if piece[0].endswith(("?", "!")) else inner)
        else:
            parts.append(frozenset([run]))
    return frozenset().union(*(max(parts, key=lambda texts: min(map(len, texts))) for parts in alternatives))
