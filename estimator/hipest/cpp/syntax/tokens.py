"""A run of tokens with its brackets matched, and the places of a file's tokens."""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence, Set
from functools import cached_property
from itertools import compress

from hipest.cpp.budget import TOKENS_IN_A_STEP, Budget
from hipest.cpp.syntax.keywords import is_attribute
from hipest.model.packed import Lines
from hipest.model.place import Place
from hipest.rules.ruleset import RuleSet
from hipest.util.groups import group_by

PADDING = 4
"""So many `;` stand at each end, and a pattern may look that far without a bounds check."""
OPENING = frozenset("([{")
CLOSING = {")": "(", "]": "[", "}": "{"}
_LONGEST_TEMPLATE = 400
ANGLES = {"<": 1, ">": -1, ">>": -2}
BEFORE_DECLARED = frozenset([*"*&>,}{)]~", "&&", ">>", "::"])
AFTER_DECLARED = frozenset([*"=;,[({:)}<", "final", "__attribute__"])
_CHECKED_TOKENS = 200
RAW_STRING = re.compile(r'\w*R"([^(\s]*)\((.*)\)\1"', re.DOTALL)
_ESCAPES = {"n": "\n", "t": " ", "r": " "}
_LONG_SEARCH = 30
"""Looking a word up in the index costs as much as reading so many tokens."""
_MOST_SEARCHES = 100
"""For more words than this, one pass over the tokens is quicker than a search for each."""


def string_content(literal: str) -> str:
    if literal[0] != '"' and (raw := RAW_STRING.fullmatch(literal)):
        return raw[2]
    inside = literal[literal.find('"') + 1 : -1]
    return (
        re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), inside) if "\\" in inside else inside
    )


def checksum(tokens: list[str]) -> int:
    return zlib.crc32("".join(tokens).encode())


class TokenRun:
    """A file, or the expansion of a macro."""

    text: list[str]
    partner: Sequence[int]
    """For each token, its matching bracket, or else the token itself."""
    file: "FileTokens"
    rules: RuleSet
    budget: Budget

    def are_joined(self, first: int, stop: int) -> bool:
        """Whether no space stands between these tokens. In an expansion none does."""
        return True

    def is_paired(self, at: int) -> bool:
        return self.partner[at] != at

    def skip(self, at: int) -> int:
        """The token after the one at `at`, or after the whole group if it opens one."""
        other = self.partner[at]
        return (other if other > at else at) + 1

    def closing(self, at: int, stop: int) -> int:
        """The bracket that closes the one at `at`; `stop` if none does before it."""
        other = self.partner[at]
        return other if other != at and other < stop else stop

    def after_template(self, at: int) -> int:
        """The token after the `<...>` that starts at `at`; `at` itself if none does."""
        depth, now = 0, at
        while self.text[at] == "<" and now < at + _LONGEST_TEMPLATE:
            token = self.text[now]
            depth += ANGLES.get(token, 0)
            if depth <= 0:
                return now + 1 if depth == 0 else at
            if token == ";" or token in CLOSING:
                break
            now = self.skip(now)
        return at

    def before_template(self, at: int) -> int:
        """The token before the `<...>` that ends at `at`; `at` itself if none does."""
        depth, now = 0, at
        while self.text[at] in (">", ">>") and now > at - _LONGEST_TEMPLATE:
            token = self.text[now]
            depth -= ANGLES.get(token, 0)
            if depth == 0:
                return now - 1
            if token == ";" or token in OPENING:
                break
            now = min(self.partner[now], now) - 1
        return at

    def call_opening(self, name: int) -> int | None:
        """The `(` after a name and its template arguments, if it is called."""
        at = self.after_template(name + 1)
        return at if self.text[at] == "(" and self.is_paired(at) else None

    def positions(self, words: Container[str], first: int, stop: int) -> list[int]:
        self.budget.spend(1 + (stop - first) // TOKENS_IN_A_STEP)
        return list(compress(range(first, stop), map(words.__contains__, self.text[first:stop])))

    def find(self, token: str, /) -> list[int]:
        return self._places.get(token, [])

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        return group_by(self.text.__getitem__, range(len(self.text)))

    def may_declare(self, at: int) -> bool:
        """Whether a word stands as a declared name would."""
        before, word, after = self.text[at - 1 : at + 2]
        if not (after in AFTER_DECLARED or after == "##" or is_attribute(after)):
            return word == "operator"
        is_after_type = before in BEFORE_DECLARED or before.isidentifier() or before == "..."
        may_construct = before in (";", ":") and after in ("(", "<")
        return word == "operator" or (word.isidentifier() and (is_after_type or may_construct))

    def declaring(self, name: str) -> list[int]:
        """Where a name may be declared. One that is pasted together stands where its first piece does."""
        if (found := self._declaring.get(name)) is None:
            found = self._declaring[name] = [*filter(self.may_declare, self.find(name.partition("##")[0]))]
        return found

    @cached_property
    def _declaring(self) -> dict[str, list[int]]:
        return {}

    def opens_launch(self, at: int) -> bool:
        """nvcc takes `<<<` with spaces in it too."""
        text = self.text
        return "".join(text[at : at + 3]).startswith("<<<") and text[at - 1] not in ("operator", "<")


class FileTokens(TokenRun):
    start: Sequence[int]
    """Each token's offset."""
    lines: Lines
    heads: Sequence[int]
    closes: Sequence[int]
    borders: Sequence[int]
    owners: Sequence[int]
    words: dict[str, str]
    """The distinct tokens, each with the character that stands for it."""
    characters: str
    """One for each token."""

    def __init__(self, budget: Budget) -> None:
        self.file, self.budget = self, budget
        self._found: dict[str, list[int]] = {}

    def are_joined(self, first: int, stop: int) -> bool:
        return self.start[stop - 1] - self.start[first] == len("".join(self.text[first : stop - 1]))

    def find(self, *tokens: str) -> list[int]:
        """Where a token stands, or a sequence of them starts."""
        if not all(map(self.words.__contains__, tokens)):
            return []
        return self._search("".join(map(self.words.__getitem__, tokens)))

    def _search(self, wanted: str) -> list[int]:
        if (found := self._found.get(wanted)) is None:
            self._found[wanted] = found = []
            search, at = self.characters.find, -1
            while (at := search(wanted, at + 1)) >= 0:
                found.append(at)
        return found

    def positions(self, words: Container[str], first: int, stop: int) -> list[int]:
        if not isinstance(words, Set) or len(words) * _LONG_SEARCH > stop - first:
            return super().positions(words, first, stop)
        found: list[int] = []
        for places in map(self.find, words):
            found += places[bisect_left(places, first) : bisect_left(places, stop)]
        self.budget.spend(len(words) + len(found) // TOKENS_IN_A_STEP)
        return sorted(found)

    def find_any(self, words: Set[str]) -> list[int]:
        held = self.among(words)
        if len(held) > _MOST_SEARCHES:
            return super().positions(held, 0, len(self.text))
        found: list[int] = []
        for word in held:
            found += self._search(self.words[word])
        self.budget.spend(1 + (min(len(words), len(self.words)) + len(found)) // TOKENS_IN_A_STEP)
        return sorted(found)

    def among(self, words: Set[str]) -> set[str]:
        """Those that the file holds. There may be as many as the project has macros."""
        own = self.words
        return {
            *(filter(own.__contains__, words) if len(words) < len(own) else filter(words.__contains__, own))
        }

    def body_number(self, at: int) -> int:
        """The function or macro that a token is in, as an index into `Facts.functions`, or -1."""
        number = bisect_right(self.heads, at) - 1
        return number if number >= 0 and at <= self.closes[number] else -1

    def branch(self, at: int) -> int:
        return self.owners[bisect_right(self.borders, self.start[at]) - 1]

    def place(
        self, first: int, last: int | None = None, *, call: bool = False, declares: bool = False, end: int = 0
    ) -> Place:
        """`last` closes its arguments. Without any, `end` is the last token of a name or expression."""
        text, offset, end = self.text, self.start[first], max(first, end, last or 0)
        line, column = self.lines.locate(offset)
        end_line = line if last is None else max(line, self.lines.line(self.start[last]))
        words = text[first : min(first + _CHECKED_TOKENS, (last or 0) + 1)] or self._short_phrase(first)
        return Place(
            offset,
            line,
            column,
            end_line,
            self.branch(first),
            self.body_number(first),
            0 if last is None else self._arguments_end(first, last),
            call,
            declares,
            checksum(words),
            self.lines.span(offset, self.start[end] + len(text[end]) - 1, text[first][0] + text[end][-1]),
        )

    def _short_phrase(self, first: int) -> list[str]:
        words = self.text[first : first + 3]
        return words[: words.index(";", 1)] if ";" in words[1:] else words

    def _arguments_end(self, first: int, last: int) -> int:
        """A call's own arguments end where a lambda's body begins."""
        try:
            while self.text[(first := self.text.index("{", first + 1, last)) - 1] not in (
                ")",
                "]",
                "mutable",
            ):
                pass
        except ValueError:
            return self.start[last]
        return self.start[first]

    def call_place(self, first: int, name: int | None = None) -> Place:
        """The place of a name with whatever arguments it has. A qualified one ends at `name`."""
        name = name or first
        if (opening := self.call_opening(name)) is not None:
            return self.place(first, self.partner[opening], call=True)
        after = self.after_template(name + 1)
        return self.place(first, after - 1 if after > name + 1 else None, end=name)
