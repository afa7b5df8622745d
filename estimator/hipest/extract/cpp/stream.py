"""A file's code as one run of tokens with its brackets matched."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from hipest.extract.cpp.directives import Layout, Macro
from hipest.extract.cpp.lexer import Lexed
from hipest.model.cpp.tokens import CLOSING, OPENING, PADDING, FileTokens

_BEFORE_EXPRESSION = OPENING | {";", "}"}
_AFTER_EXPRESSION = frozenset([";", *CLOSING])
_LONGEST_TEMPLATE = 400
_SHORT_WALK = 20


class Stream(FileTokens):
    """Code comes first, then each macro's definition, then the `#if` conditions."""

    def __init__(self, lexed: Lexed, layout: Layout) -> None:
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

        index: dict[str, list[int]] = defaultdict(list)
        for at, token in enumerate(self.text):
            index[token].append(at)
        self.index = dict(index)
        self._starts: dict[frozenset[str], dict[int, int]] = defaultdict(dict)
        self._ends: dict[frozenset[str], dict[int, int]] = defaultdict(dict)
        self.partner = self._match_brackets(events)

    def _append(self, lexed: Lexed, run: range) -> None:
        self.text += lexed.text[run.start : run.stop]
        self.start += lexed.start[run.start : run.stop]

    def _separate(self, events: list[tuple[int, str]]) -> None:
        events.append((len(self.text), "reset"))
        self.text.append(";")
        self.start.append(self.start[-1])

    def _match_brackets(self, events: list[tuple[int, str]]) -> dict[int, int]:
        """Each arm of an `#if` starts from the brackets open at the `#if`, as the compiler would see it."""
        partner: dict[int, int] = {}
        stack: list[int] = []
        conditionals: list[list[list[int]]] = []
        twins: list[tuple[int, int]] = []
        brackets, done = self.where("(", ")", "[", "]", "{", "}"), 0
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
                    twins += [(a, b) for a, b in zip(earlier, stack, strict=False) if a != b]
            elif conditionals:
                conditionals[-1].append(stack)
                stack = conditionals[-1][0].copy()
        partner.update({a: partner[b] for a, b in twins if b in partner and a not in partner})
        return partner

    def _match_run(self, brackets: list[int], stack: list[int], partner: dict[int, int]) -> None:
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

    def where(self, *tokens: str) -> list[int]:
        return self.where_any(tokens)

    def where_any(self, tokens: Iterable[str]) -> list[int]:
        return sorted(chain.from_iterable(filter(None, map(self.index.get, tokens))))

    def before_template(self, at: int) -> int:
        """The token before the `<...>` that ends at `at`; `at` itself if none does."""
        depth, now = 0, at
        while self.text[at] in (">", ">>") and now > at - _LONGEST_TEMPLATE:
            token = self.text[now]
            depth += {"<": -1, ">": 1, ">>": 2}.get(token, 0)
            if depth == 0:
                return now - 1
            if token == ";" or token in OPENING:
                break
            now = min(self.partner.get(now, now), now) - 1
        return at

    def words(self, span: range) -> tuple[str, ...]:
        return tuple(self.text[span.start : span.stop])

    def expression_start(self, at: int, stops: frozenset[str] = frozenset()) -> int:
        """Back from `at` over whole groups, to just after a `;`, block, open bracket or one of `stops`."""
        known, path = self._starts[stops], []
        while (
            at not in known and self.text[at - 1] not in _BEFORE_EXPRESSION and self.text[at - 1] not in stops
        ):
            path.append(at)
            at = min(self.partner.get(at - 1, at - 1), at - 1)
        return _remember(known, path, at)

    def expression_end(self, at: int, stops: frozenset[str] = frozenset()) -> int:
        """On from `at` over whole groups, to a `;`, a closing bracket or one of `stops`."""
        known, path = self._ends[stops], []
        while at not in known and self.text[at] not in _AFTER_EXPRESSION and self.text[at] not in stops:
            path.append(at)
            at = self.skip(at)
        return _remember(known, path, at)


def _remember(known: dict[int, int], path: list[int], last: int) -> int:
    """Without this, an expression with many sites in it would be walked once for each."""
    found = known.get(last, last)
    if len(path) > _SHORT_WALK:
        known.update(dict.fromkeys(path, found))
    return found
