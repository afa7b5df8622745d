"""Which lines a suppression comment covers: its whole statement, however that is wrapped."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from hipest.model.facts import SuppressionComment

_LONGEST_STATEMENT = 20
"""In lines. A longer one was never a single line, and a comment on it covers one line."""
_BEFORE_BLOCK = frozenset([")", ";", "}", ":", "const", "noexcept", "else", "do", "try"])
_STRING = re.compile(r"""\\.|"(?:[^"\\]|\\.)*+"|'[^']*+'""")


class _Line(NamedTuple):
    """One that has code on it."""

    number: int
    goes_on: bool
    """Its statement continues on the next."""
    opens: bool = False
    closes: bool = False
    """With `opens`: a block."""
    ends_head: bool = False
    """It closes the parentheses of an `if`, a loop or a function, whose body follows."""


class _Statements:
    def __init__(self, lines: Sequence[_Line]) -> None:
        self._numbers = [line.number for line in lines]
        ends = [at for at, line in enumerate(lines) if not line.goes_on or at == len(lines) - 1]
        bounds = [(lines[before + 1], lines[end]) for before, end in zip([-1, *ends], ends, strict=False)]
        # What was `if (x) { y; }` on one line is one statement too.
        blocks = [
            (head[0], tail[1])
            for head, body, tail in zip(bounds, bounds[1:], bounds[2:], strict=False)
            if head[1].opens and tail[0].closes and not (body[0].closes or body[1].opens or tail[1].opens)
        ]
        short = [(a.number, b.number) for a, b in bounds + blocks if b.number - a.number < _LONGEST_STATEMENT]
        self._last_from = dict(short)
        parts = [at for at, line in enumerate(lines) if line.ends_head or not line.goes_on]
        heads = [
            (lines[before + 1].number, lines[end].number)
            for before, end in zip([-1, *parts], parts, strict=False)
            if lines[end].ends_head and lines[end].number - lines[before + 1].number < _LONGEST_STATEMENT
        ]
        self._first_to = {last: first for first, last in heads + short}

    def comment(self, text: str, line: int, is_beside: bool) -> SuppressionComment:
        """One above a statement or at its end covers all of it. One within covers a line."""
        if is_beside:
            return SuppressionComment(text, self._first_to.get(line, line), line, line)
        at = bisect_left(self._numbers, line + 1)
        first = self._numbers[at] if at < len(self._numbers) else line
        return SuppressionComment(text, first, line, self._last_from.get(first, first))


def in_cpp(
    text: str,
    tokens: Sequence[str],
    starts: Sequence[int],
    comments: Sequence[tuple[int, str]],
    line_of: Callable[[int], int],
) -> list[SuppressionComment]:
    """In `text`, continued lines are already joined."""
    addressed = [at for at, (_, comment) in enumerate(comments) if "hipest:" in comment]
    if not addressed:
        return []
    lines = list(_cpp_lines(text, tokens, starts, line_of))
    statements, numbers = _Statements(lines), {line.number for line in lines}
    found = []
    for at in addressed:
        line = line_of(comments[at][0])
        comment = _with_continuation(text, comments, at) if line in numbers else comments[at][1]
        words = comment.partition("hipest:")[2].removesuffix("*/").strip()
        found.append(statements.comment(words, line, line in numbers))
    return found


def _with_continuation(text: str, comments: Sequence[tuple[int, str]], at: int) -> str:
    """A formatter wraps a long comment beside code onto lines of its own, in the same column."""
    offset, comment = comments[at]
    gap = "\n" + " " * (offset - text.rfind("\n", 0, offset) - 1)
    pieces = [comment]
    while (at := at + 1) < len(comments) and comment.startswith("//"):
        end, (offset, comment) = offset + len(comment), comments[at]
        if text[end:offset] != gap or not comment.startswith("//") or "hipest:" in comment:
            break
        pieces.append(comment.removeprefix("//").strip())
    return " ".join(pieces)


def _cpp_lines(
    text: str, tokens: Sequence[str], starts: Sequence[int], line_of: Callable[[int], int]
) -> Iterator[_Line]:
    brackets: list[str] = []
    in_directive = False
    for number, group in groupby(range(len(tokens)), lambda at: line_of(starts[at])):
        run = list(group)
        first, last, after = tokens[run[0]], tokens[run[-1]], run[-1] + 1
        in_directive = in_directive or first == "#"
        for at in () if in_directive else run:
            if tokens[at] in ("(", "[", "{"):
                is_block = tokens[at] == "{" and tokens[at - 1] in _BEFORE_BLOCK
                brackets.append("block" if is_block else tokens[at])
            elif tokens[at] in (")", "]", "}"):
                del brackets[-1:]
        inner = brackets[-1] if brackets else "block"
        is_label = last == ":" and (first == "case" or len(run) == 2)
        ends = inner not in "([" and (last in (";", "{", "}") or is_label or (last, inner) == (",", "{"))
        if in_directive:
            in_directive = after < len(tokens) and text.find("\n", starts[run[-1]], starts[after]) < 0
            ends = ends or not in_directive
        is_cut = after == len(tokens) or tokens[after] == "#"
        yield _Line(number, not (ends or is_cut), last == "{", first == "}", (last, inner) == (")", "block"))


def in_script(text: str, code: str) -> list[SuppressionComment]:
    """For Python and build files. `code` is `text` with spaces where the comments were."""
    rows = list(zip(text.split("\n"), code.split("\n"), strict=True))
    lines, depth = [], 0
    for number, (_, row) in enumerate(rows, 1):
        if bare := _STRING.sub("_", row).strip():
            depth = max(0, depth + sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}")))
            lines.append(_Line(number, depth > 0 or bare.endswith("\\")))
    statements = _Statements(lines)
    return [
        statements.comment(match[1].strip(), number, bool(row.strip()))
        for number, (written, row) in enumerate(rows, 1)
        if (match := re.search(r"#\s*hipest:(.*)", written)) and row[match.start()] == " "
    ]
