"""Regular expressions that are tried only on texts which hold their words, and only where they can start.

`re` tries a pattern that starts with `\\b`, `(?i)` or a choice at every character, 30 to 300 times as slowly
as `in` looks for a word.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import dropwhile, groupby, takewhile
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
_ZERO_WIDTH = (_parser.AT, _parser.ASSERT, _parser.ASSERT_NOT)
_lower = lru_cache(1)(str.lower)  # many patterns are tried on one text in turn
_Need = tuple[tuple[str, ...], tuple[tuple["_Need", ...], ...]]
"""The words that every match holds, in lower case, and choices of which it meets one each."""


def search(pattern: str, text: str) -> re.Match[str] | None:
    return next(finditer(pattern, text), None)


def finditer(pattern: str, text: str) -> Iterator[re.Match[str]]:
    if not may_match(pattern, text):
        return iter(())
    starts = _starts_of(pattern) if text.isascii() else None
    return _matches_at(starts, re.compile(pattern), text) if starts else re.finditer(pattern, text)


def _matches_at(starts: re.Pattern[str], pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    lower, at = _lower(text), 0
    while start := starts.search(lower, at):
        at = start.start() + 1
        if match := pattern.match(text, start.start()):
            at = match.end()
            yield match


def sub(pattern: str, replacement: Callable[[re.Match[str]], str], text: str) -> str:
    return re.sub(pattern, replacement, text) if may_match(pattern, text) else text


def may_match(pattern: str, text: str) -> bool:
    # Outside ASCII, `re` and `lower` have different ideas of case.
    return not text.isascii() or _meets(_lower(text), _need_of(pattern))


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
    for is_word, run in groupby(sequence, _is_letter):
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


def _is_letter(item: tuple[object, Any]) -> bool:
    return item[0] is _parser.LITERAL and item[1] < 128


@cache
def _starts_of(pattern: str) -> re.Pattern[str] | None:
    """Plain words, which `re` is quick to find. Every match starts with one of them."""
    words = set(_first_words(_parser.parse(pattern)))
    return None if "" in words else re.compile("|".join(map(re.escape, sorted(words))))


def _first_words(sequence: Any) -> Iterator[str]:
    """In lower case. An empty one stands for a start that is no word."""
    items = list(dropwhile(lambda item: item[0] in _ZERO_WIDTH, sequence))
    kind, value = items[0] if items else (None, sequence)
    if kind is _parser.BRANCH:
        for choice in value[1]:
            yield from _first_words(choice)
    elif kind is _parser.SUBPATTERN or kind in _REPEATS:
        yield from _first_words(value[-1])
        yield from _first_words(items[1:]) if kind in _REPEATS and value[0] == 0 else ()
    elif kind is _parser.IN and all(map(_is_letter, value)):
        yield from (chr(code).lower() for _, code in value)
    else:
        yield "".join(chr(code) for _, code in takewhile(_is_letter, items)).lower()
