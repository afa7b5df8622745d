"""A file's code as one run of tokens with its brackets matched."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from itertools import compress
from operator import itemgetter

from hipest.cpp.budget import Budget
from hipest.cpp.syntax.tokens import CLOSING, OPENING, PADDING, FileTokens
from hipest.errors import UnreadableError
from hipest.extract.cpp.directives import Layout, Macro
from hipest.extract.cpp.lexer import Lexed
from hipest.model.packed import alphabet

_BRACKETS = "()[]{}"
"""They get the first characters in every file, so that one translation finds them all."""
_IS_BRACKET = bytes(byte < len(_BRACKETS) for byte in range(256))
_BEFORE_EXPRESSION = OPENING | {";", "}"}
_AFTER_EXPRESSION = frozenset([";", *CLOSING])


class Stream(FileTokens):
    """Code comes first, then each macro's definition, then the `#if` conditions."""

    def __init__(self, lexed: Lexed, layout: Layout) -> None:
        super().__init__(Budget())
        self.text: list[str] = [";"] * PADDING
        self.start: array[int] = array("I", [0] * PADDING)
        self.borders, self.owners = layout.borders, layout.owners
        self.macros: list[Macro] = []
        events: list[tuple[int, str]] = []
        for run, _, keyword in layout.code:
            self._append(lexed, run)
            if keyword:
                events.append((len(self.text), keyword))
        self.code_end = len(self.text)
        for macro in layout.macros:
            self._separate(events)
            shift = len(self.text) - macro.name
            self.macros.append(Macro(macro.name + shift, macro.body + shift + 1, macro.end + shift + 1))
            self._append(lexed, range(macro.name, macro.body))
            self._separate(events)
            self._append(lexed, range(macro.body, macro.end))
        self.conditions_start = len(self.text)
        for condition in layout.conditions:
            self._separate(events)
            self._append(lexed, condition)
        for _ in range(PADDING):
            self._separate(events)

        self.words, self.characters = _as_characters(self.text)
        self._starts: dict[int, int] = {}
        self.partner = self._match_brackets(events)

    def _append(self, lexed: Lexed, run: range) -> None:
        self.text += lexed.text[run.start : run.stop]
        self.start += lexed.start[run.start : run.stop]

    def _separate(self, events: list[tuple[int, str]]) -> None:
        events.append((len(self.text), "reset"))
        self.text.append(";")
        self.start.append(self.start[-1])

    def _match_brackets(self, events: list[tuple[int, str]]) -> "array[int]":
        """Each arm of an `#if` starts from the brackets open at the `#if`, as the compiler would see it."""
        partner = array("I", range(len(self.text)))
        stack: list[int] = []
        conditionals: list[list[list[int]]] = []
        alternatives: list[tuple[int, int]] = []
        brackets, done = self._brackets(), 0
        for position, keyword in events:
            if (stop := bisect_left(brackets, position, done)) > done:
                self._match_run(brackets[done:stop], stack, partner)
                done = stop
            if keyword == "reset":
                stack.clear()
            elif keyword.startswith("if"):
                conditionals.append([stack.copy()])
            elif conditionals and keyword == "endif":
                for earlier in conditionals.pop()[1:]:
                    alternatives += [(a, b) for a, b in zip(earlier, stack, strict=False) if a != b]
            elif conditionals:
                conditionals[-1].append(stack)
                stack = conditionals[-1][0].copy()
        # A bracket that an earlier arm leaves open closes with its counterpart in the last arm, never before.
        closes = {a: partner[b] for a, b in alternatives if partner[a] == a and partner[b] > max(a, b)}
        for opening, close in closes.items():
            partner[opening] = close
        return partner

    def _brackets(self) -> list[int]:
        is_bracket = self.characters.encode("latin-1", "replace").translate(_IS_BRACKET)
        return list(compress(range(len(is_bracket)), is_bracket))

    def _match_run(self, brackets: list[int], stack: list[int], partner: "array[int]") -> None:
        text = self.text
        for at in brackets:
            if (token := text[at]) not in CLOSING:
                stack.append(at)
                continue
            opening = CLOSING[token]
            while opening == "{" and stack and text[stack[-1]] != "{":
                stack.pop()  # an unclosed parenthesis costs its block, not the rest of the file
            if stack and text[stack[-1]] == opening:
                first = stack.pop()
                partner[first], partner[at] = at, first

    def last_of(self, word: str, first: int, stop: int) -> int:
        """Like `str.rfind`, for a bracket or `;`."""
        return self.characters.rfind(self.words[word], first, stop)

    def expression_start(self, at: int) -> int:
        """Back from `at` over whole groups, to just after a `;`, block or open bracket."""
        path = []
        while at not in self._starts and self.text[at - 1] not in _BEFORE_EXPRESSION:
            path.append(at)
            at = min(self.partner[at - 1], at - 1)
        found = self._starts.get(at, at)
        self._starts.update(dict.fromkeys(path, found))  # or a long list would be walked for each name in it
        return found

    def expression_end(self, at: int, limit: int) -> int:
        """On from `at` over whole groups, to a `;` or a closing bracket, but no further than `limit`."""
        while at < limit and self.text[at] not in _AFTER_EXPRESSION:
            at = self.skip(at)
        return min(at, limit)


def _as_characters(text: list[str]) -> tuple[dict[str, str], str]:
    """The character of each distinct token, and the tokens in those characters."""
    unused = alphabet()
    words = defaultdict(unused.__next__, zip(_BRACKETS, unused, strict=False))
    try:
        characters = "".join(itemgetter(*text)(words))
    except StopIteration:
        raise UnreadableError(f"it has more than {len(words):,} distinct tokens") from None
    return dict(words), characters
