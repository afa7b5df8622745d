"""Regular expressions that are tried only on texts which hold the words that they need.

`re` tries a pattern that starts with `\\b`, `(?i)` or a choice at every character, 30 to 300 times as slowly
as `in` looks for a word.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
_Need = tuple[tuple[str, ...], tuple[tuple["_Need", ...], ...]]
"""The words that every match holds, in lower case, and choices of which it meets one each."""


def search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text) if may_match(pattern, text) else None


def finditer(pattern: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(pattern, text) if may_match(pattern, text) else iter(())


def sub(pattern: str, replacement: Callable[[re.Match[str]], str], text: str) -> str:
    return re.sub(pattern, replacement, text) if may_match(pattern, text) else text


def may_match(pattern: str, text: str) -> bool:
    # Outside ASCII, `re` and `lower` have different ideas of case.
    return not text.isascii() or _meets(text.lower(), _need_of(pattern))


def _meets(text: str, need: _Need) -> bool:
    words, choices = need
    for word in words:
        if word not in text:
            return False
    for choice in choices:
        for other in choice:
            if _meets(text, other):
                break
        else:
            return False
    return True


@cache
def _need_of(pattern: str) -> _Need:
    return _need(_parser.parse(pattern))


def _need(sequence: Any) -> _Need:
    words, choices = list[str](), list[tuple[_Need, ...]]()
    for is_word, run in groupby(sequence, lambda item: item[0] is _parser.LITERAL and item[1] < 128):
        if is_word:
            words.append("".join(chr(code) for _, code in run).lower())
            continue
        for kind, value in run:
            if kind is _parser.BRANCH:
                choices.append(tuple(map(_need, value[1])))
            elif kind is _parser.SUBPATTERN or (kind in _REPEATS and value[0] > 0):
                inner_words, inner_choices = _need(value[-1])
                words += inner_words
                choices += inner_choices
    return tuple(sorted(words, key=len, reverse=True)), tuple(choices)
