"""Separates preprocessor lines from code, and records the `#if` structure."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from hipest.cpp.syntax.tokens import checksum
from hipest.extract.cpp.lexer import Lexed
from hipest.extract.cpp.source import Source
from hipest.model.facts import NOT_KEPT, Branch, Definition, Include, Tokens
from hipest.model.place import Place
from hipest.util.expression import evaluate

_LONGEST_VALUE = 24
_PUSH_OR_POP = re.compile(r'"\s*(push_macro|pop_macro)\s*\(\s*\\"(\w+)')
_HEADER = re.compile(r'<([^>\n]+)>|"([^"\n]+)"')
_SLASHES = re.compile(r"[\\/]+")
_OPENERS = ("if", "ifdef", "ifndef")
_ARMS = ("elif", "elifdef", "elifndef", "else")
_CONDITIONALS = frozenset([*_OPENERS, *_ARMS, "endif"])
_constant = lru_cache(4096)(evaluate)


class Macro(NamedTuple):
    name: int
    """Like the next two, an index into the lexed tokens."""
    body: int
    end: int


@dataclass
class Layout:
    """A file's directives. Ranges are of lexed tokens, and leave out what `#if 0` hides."""

    branches: list[Branch] = field(default_factory=lambda: [Branch(0, 0, (), Place(0, 1, 1, 1, 0))])
    includes: list[Include] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    pushed: list[tuple[str, int, int]] = field(default_factory=list)
    macros: list[Macro] = field(default_factory=list)
    code: list[tuple[range, int, str]] = field(default_factory=list)
    """Runs of code, each with its branch and the conditional directive that follows it, if any."""
    conditions: list[range] = field(default_factory=list)
    others: list[tuple[str, int]] = field(default_factory=list)
    """The keyword and branch of each directive that is no conditional."""
    unrolls: list[tuple[Place, str]] = field(default_factory=list)
    """Each `#pragma unroll`, with the token that follows it."""
    diagnostics: list[tuple[Place, str]] = field(default_factory=list)
    unclosed: range = range(0)
    """What follows the last live directive, if an `#if 0` is never closed."""
    borders: list[int] = field(default_factory=lambda: [0])
    owners: list[int] = field(default_factory=lambda: [0])

    def branch_at(self, offset: int) -> int:
        return self.owners[bisect_right(self.borders, offset) - 1]


@dataclass
class _Open:
    """An `#if` whose `#endif` is still to come."""

    parent: int
    outer_dead: bool
    last_arm: int = 0
    taken: bool = False


def read_layout(source: Source, lexed: Lexed, suspects_among: Callable[[list[str]], set[str]]) -> Layout:
    """A macro for a plain number is left out of `macros`, unless its name is a suspect."""
    reader = _Reader(source, lexed)
    layout, text = reader.read(), lexed.text
    suspects = suspects_among([text[macro.name] for macro in reader.plain_macros])
    layout.macros = sorted(layout.macros + [m for m in reader.plain_macros if text[m.name] in suspects])
    return layout


def _directives(source: Source, lexed: Lexed) -> Iterator[range]:
    text, start, count, find = lexed.text, lexed.start, len(lexed.start), source.text.find
    after, sign = 0, -1
    while after < count and (sign := find("#", sign + 1)) >= 0:
        at = after if start[after] == sign else bisect_left(start, sign, after)
        if (
            at == count
            or start[at] != sign
            or text[at] != "#"
            or (at and find("\n", start[at - 1], sign) < 0)
        ):
            continue
        end = find("\n", sign)
        if find("/*", sign, end) >= 0:
            end = _end_after_comments(source, lexed, end)
        after = bisect_left(start, end, at, min(count, at + end - sign)) if end >= 0 else count
        yield range(at, after)


def _end_after_comments(source: Source, lexed: Lexed, end: int) -> int:
    """A block comment carries a line on."""
    while (comment := bisect_left(lexed.comments, (end,)) - 1) >= 0:
        offset, body = lexed.comments[comment]
        if offset + len(body) <= end:
            break
        end = source.text.find("\n", offset + len(body))
    return end


class _Reader:
    def __init__(self, source: Source, lexed: Lexed) -> None:
        self.source, self.lexed, self.text = source, lexed, lexed.text
        self.layout = Layout()
        self.plain_macros: list[Macro] = []
        self.stack: list[_Open] = []
        self.pushes: dict[str, list[int]] = {}
        self.branch, self.dead = 0, False
        self.has_pragmas = "pop_macro" in source.text or "push_macro" in source.text

    def read(self) -> Layout:
        lines = list(_directives(self.source, self.lexed))
        guard = self.include_guard(lines)
        done = live_end = 0
        for line in lines:
            keyword = self.text[line.start + 1] if len(line) > 1 else ""
            run = range(0) if self.dead else range(done, line.start)
            done, live_end = line.stop, live_end if self.dead else line.stop
            for pragma in self.pragmas(run):
                self.push_or_pop(*pragma)
            conditional = keyword in _CONDITIONALS and line not in guard
            if run or conditional:
                self.layout.code.append((run, self.branch, keyword if conditional else ""))
            if conditional:
                self.conditional(keyword, line)
            elif not self.dead:
                self.other(keyword, line)
        run = range(0) if self.dead else range(done, len(self.text))
        for pragma in self.pragmas(run):
            self.push_or_pop(*pragma)
        self.layout.code.append((run, self.branch, ""))
        self.layout.unclosed = range(live_end, len(self.text) if self.dead else 0)
        return self.layout

    def include_guard(self, lines: list[range]) -> tuple[range, ...]:
        """The two ends of an `#ifndef X`, `#define X`, ... `#endif` that spans the file's code."""
        lines = [line for line in lines if len(line) != 3 or self.text[line.start + 2] != "once"]
        if len(lines) < 3 or self.text[lines[-1].start + 1 : lines[-1].start + 2] != ["endif"]:
            return ()
        test, define = (" ".join(self.text[line.start + 1 : line.stop]) for line in lines[:2])
        match = re.fullmatch(r"(?:ifndef|if ! defined)(?: \()? (\w+)(?: \))?", test)
        if not match or define not in (f"define {match[1]}", f"define {match[1]} 1"):
            return ()
        depth = 0
        for line in lines[:-1]:
            keyword = self.text[min(line.start + 1, line.stop - 1)]
            depth += (keyword in _OPENERS) - (keyword == "endif")
            if depth == 0 or (depth == 1 and keyword in _ARMS):
                return ()
        return lines[0], lines[-1]

    def place(self, first: int, last: int, stop: int = 0) -> Place:
        offset = self.lexed.start[first]
        line, column = self.source.locate(offset)
        end_line = line if last == first else self.source.line(self.lexed.start[last])
        end = (stop or self.lexed.start[last] + len(self.text[last])) - 1
        span = self.source.span(offset, end, self.source.text[offset] + self.source.text[end])
        content = checksum(self.text[first : last + 1])
        return Place(offset, line, column, end_line, self.branch, content=content, span=span)

    def conditional(self, keyword: str, line: range) -> None:
        if keyword in _OPENERS:
            self.stack.append(_Open(self.branch, self.dead))
        elif not self.stack:
            return  # a stray #else or #endif
        current = self.stack[-1]
        self.branch, self.dead = current.parent, current.outer_dead
        if keyword == "endif":
            self.stack.pop()
        elif not self.dead:
            self.open_arm(current, keyword, line)
        self.layout.borders.append(self.lexed.start[line.stop - 1] + 1)
        self.layout.owners.append(self.branch)

    def open_arm(self, current: _Open, keyword: str, line: range) -> None:
        condition: Tokens = () if keyword == "else" else tuple(self.text[line.start + 2 : line.stop])
        if keyword.endswith("def"):
            condition = ("!",) * keyword.endswith("ndef") + ("defined", *condition[:1])
        constant = _constant(condition) if condition else 1
        self.dead = current.taken or constant == 0
        if self.dead:
            return
        current.taken = bool(constant)
        self.layout.borders.append(self.lexed.start[line.start])
        self.layout.owners.append(self.branch)
        self.layout.conditions.append(range(line.start + 2, line.stop))
        arm = Branch(current.parent, current.last_arm, condition, self.place(line.start, line.stop - 1))
        self.branch = current.last_arm = len(self.layout.branches)
        self.layout.branches.append(arm)

    def other(self, keyword: str, line: range) -> None:
        self.layout.others.append((keyword, self.branch))
        first = line.start + 2
        if first >= line.stop:
            return
        if keyword in ("include", "include_next", "import"):
            offset = self.lexed.start[first]
            if match := _HEADER.match(self.source.text, offset):
                path = _SLASHES.sub("/", (match[1] or match[2]).strip())
                place = self.place(line.start, first, match.end())
                self.layout.includes.append(Include(path, bool(match[1]), place))
        elif (keyword, self.text[first]) == ("pragma", "unroll"):
            self.layout.unrolls.append(
                (self.place(line.start, first), "".join(self.text[line.stop : line.stop + 1]))
            )
        elif keyword == "pragma" and self.text[first] in ("push_macro", "pop_macro") and len(line) > 4:
            self.push_or_pop(self.text[first], self.text[first + 2].strip('"'), self.lexed.start[first])
        elif keyword == "pragma" and self.text[first + 1 : first + 2] == ["diagnostic"]:
            action = " ".join(self.text[first + 2 : line.stop])
            self.layout.diagnostics.append((self.place(line.start, first), action))
        elif keyword == "undef":
            self.layout.definitions.append(Definition(self.text[first], None, self.place(first, first)))
        elif keyword == "define":
            self.define(first, line.stop)
            popped = (name for action, name, _ in self.pragmas(line) if action == "pop_macro")
            self.layout.pushed += ((name, -1, -1) for name in popped)

    def pragmas(self, tokens: range) -> Iterator[tuple[str, str, int]]:
        """The pushes and pops that are written with `_Pragma`."""
        for at in tokens if self.has_pragmas else ():
            if self.text[at] == "_Pragma" and (
                match := _PUSH_OR_POP.match("".join(self.text[at + 2 : at + 3]))
            ):
                yield match[1], match[2], self.lexed.start[at]

    def push_or_pop(self, action: str, name: str, offset: int) -> None:
        pushes = self.pushes.setdefault(name, [])
        if action == "push_macro":
            pushes.append(offset)
        else:
            self.layout.pushed.append((name, pushes.pop() if pushes else -1, offset))

    def define(self, name: int, end: int) -> None:
        text, start = self.text, self.lexed.start
        body = name + 1
        takes_arguments = body < end and text[body] == "(" and start[body] == start[name] + len(text[name])
        if takes_arguments:
            body = next((at + 1 for at in range(body, end) if text[at] == ")"), end)
        value = NOT_KEPT if end - body > _LONGEST_VALUE else tuple(text[body:end])
        if takes_arguments:  # `#if AT_LEAST(14)` can be decided where the body is a constant
            value = NOT_KEPT if any(map(str.isidentifier, value)) else (*NOT_KEPT, *value)
        callee = text[body] if takes_arguments and body + 1 < end and text[body + 1] == "(" else ""
        self.layout.definitions.append(Definition(text[name], value, self.place(name, name), callee))
        is_plain = not value or (len(value) == 1 and value[0][0].isdigit())
        (self.plain_macros if is_plain else self.layout.macros).append(Macro(name, body, end))
