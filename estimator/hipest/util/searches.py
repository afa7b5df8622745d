"""Regular expressions that are tried only on texts which hold a word that they need.

`re` tries a pattern that starts with `\\b`, `(?i)` or a choice at every character, 30 to 300 times as slowly
as `in` looks for a word.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
_ANYTHING = frozenset([""])


def search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text) if _may_match(pattern, text) else None


def finditer(pattern: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(pattern, text) if _may_match(pattern, text) else iter(())


def _may_match(pattern: str, text: str) -> bool:
    # Outside ASCII, `re` and `lower` have different ideas of case.
    return not text.isascii() or any(map(text.lower().__contains__, needed_words(pattern)))


@cache
def needed_words(pattern: str) -> frozenset[str]:
    """In lower case. Every match holds one of them."""
    return _needed(_parser.parse(pattern))


def _needed(sequence: Any) -> frozenset[str]:
    choices = [_ANYTHING]
    for is_word, run in groupby(sequence, lambda item: item[0] is _parser.LITERAL and item[1] < 128):
        if is_word:
            choices.append(frozenset(["".join(chr(code) for _, code in run).lower()]))
        else:
            choices += (_needed_by(*item) for item in run)
    return max(choices, key=lambda words: min(map(len, words)))


def _needed_by(kind: Any, value: Any) -> frozenset[str]:
    if kind is _parser.BRANCH:
        return frozenset(word for branch in value[1] for word in _needed(branch))
    if kind is _parser.SUBPATTERN or (kind in _REPEATS and value[0] > 0):
        return _needed(value[-1])
    return _ANYTHING
