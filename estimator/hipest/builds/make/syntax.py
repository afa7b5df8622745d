"""The statements of a Makefile, and the references in its text, by the line-based grammar of GNU Make 4.3.

What only evaluation can tell is left to it: whether a line that starts with a tab belongs to a rule, and
what a line that is nothing but references comes to.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hipest.builds.record import BuildSyntaxError
from hipest.model.notes import DEEPEST, Command

_MODIFIERS = r"\s*((?:(?:export|override|private)\s+)*)"
_OPERATOR = r":{1,3}=|[?+!]?="
_ASSIGNMENT = re.compile(rf"{_MODIFIERS}([^\s:=;]+?)\s*({_OPERATOR})[ \t]*(.*)", re.DOTALL)
_DEFINE = re.compile(rf"{_MODIFIERS}(define|undefine)\s+([^\s:=]+?)\s*({_OPERATOR}|$)\s*")
_DIRECTIVE = re.compile(r"\s*([-s]?include|export|unexport|vpath)(?:\s+(.*)|$)")
_CONDITIONAL = re.compile(r"\s*(?:(else|endif)(?:\s+|$))?(?:(ifn?(?:eq|def))(?![\w-])\s*(.*))?")
_QUOTED_PAIR = re.compile(r"""("[^"]*"|'[^']*')\s*("[^"]*"|'[^']*')""")
_CALL = re.compile(r"([a-z-]+)\s+")
ARGUMENTS = {
    **dict.fromkeys(("subst", "patsubst", "wordlist", "foreach", "if"), 3),
    **dict.fromkeys(("findstring", "filter", "filter-out", "word", "addprefix", "addsuffix", "join"), 2),
    **dict.fromkeys(("strip", "sort", "words", "firstword", "lastword", "dir", "notdir", "suffix"), 1),
    **dict.fromkeys(("basename", "wildcard", "abspath", "realpath", "value", "eval", "origin", "flavor"), 1),
    **dict.fromkeys(("shell", "error", "warning", "info", "file", "guile", "let", "intcmp"), 1),
    **dict.fromkeys(("call", "and", "or"), 0),
}
"""Make's functions, and how many arguments each takes. The last one holds any further commas. 0 is any."""


class Reference(NamedTuple):
    """`$(function arguments)`. Without a function: a variable's name, and the sides of any `:a=b`."""

    function: str
    arguments: tuple[str, ...]


class _Line(NamedTuple):
    """A logical line, with its backslashes and line ends still in it."""

    text: str
    first: int
    last: int


def make_statements(text: str) -> Iterator[Command]:
    """Each with the statements that are nested in it. Those before a syntax error are given."""
    parser = _Parser(text)
    yield from parser.block(0)
    if parser.block_end:
        raise BuildSyntaxError(parser.line.first)


class _Parser:
    def __init__(self, text: str) -> None:
        self._lines = _logical_lines(text)
        self._in_rule = False
        self._recipe_prefix = "\t"
        self.line = _Line("", 1, 1)
        self.block_end: re.Match[str] | None = None
        """The `else` or `endif` at which the last block stopped."""

    def block(self, depth: int) -> Iterator[Command]:
        for line in self._lines:
            self.line, (text, first, last) = line, line
            is_indented = text.startswith(self._recipe_prefix)
            code = "" if is_indented and self._in_rule else _without_comment(_joined(text))
            test = _CONDITIONAL.fullmatch(code) if code.strip() else None
            if test and test[1]:
                self.block_end = test
                return
            if test:
                yield self._conditional(test, depth + 1)
            elif define := _DEFINE.fullmatch(masked(code)):
                yield self._define(*_groups(define, code))
            elif is_indented:
                yield Command("recipe", (text[1:],), first, last)
            elif code.strip():
                yield self._statement(text, first, last)
        self.block_end = None

    def _statement(self, text: str, first: int, last: int) -> Command:
        name, *arguments = statement(text)
        self._in_rule = name == "rule"
        if name == "assign" and arguments[1] == ".RECIPEPREFIX":
            self._recipe_prefix = arguments[3].replace("$(.RECIPEPREFIX)", "")[:1] or "\t"
        return Command(name, tuple(arguments), first, last)

    def _conditional(self, test: re.Match[str], depth: int) -> Command:
        if depth > DEEPEST:
            raise RecursionError
        arms: list[Command] = []
        start, was_in_rule, ends_in_rule = self.line.first, self._in_rule, False
        while test[1] != "endif":
            line, self._in_rule = self.line.first, was_in_rule
            condition = _condition(test[2], test[3]) if test[2] else ()
            body = tuple(self.block(depth))
            if self.block_end is None or (arms and not arms[-1].arguments):
                raise BuildSyntaxError(start)
            test, ends_in_rule = self.block_end, ends_in_rule or self._in_rule
            arms.append(Command("arm", condition, line, self.line.first - 1, body))
        self._in_rule = ends_in_rule or (was_in_rule and bool(arms[-1].arguments))
        return Command("if", (), start, self.line.last, tuple(arms))

    def _define(self, modifiers: str, directive: str, name: str, operator: str) -> Command:
        start, body, depth, self._in_rule = self.line.first, list[str](), 1, False
        if directive == "undefine":
            return Command("assign", (modifiers, name, directive, ""), start, start)
        for line in self._lines:
            text = _joined(line.text)
            if not text.startswith(self._recipe_prefix) and (word := re.match(r"\s*(define|endef)\b", text)):
                depth += 1 if word[1] == "define" else -1
            if not depth:
                arguments = modifiers, name, operator or "=", "\n".join(body)
                return Command("assign", arguments, start, line.last)
            body.append(text)
        raise BuildSyntaxError(start)


def statement(text: str) -> tuple[str, ...]:
    """The name and the arguments of the command on a line that is no conditional, `define` or recipe."""
    whole = _joined(text)
    code = _without_comment(whole)
    plain = masked(code)
    if assignment := _ASSIGNMENT.fullmatch(plain):
        return "assign", *_groups(assignment, code)
    if directive := _DIRECTIVE.fullmatch(code):
        return directive[1], directive[2] or ""
    colon = re.search(r"&?(::?)", plain.partition(";")[0])
    if colon is None:
        return "expand", code
    goals = code[: colon.start()]
    if assignment := _ASSIGNMENT.fullmatch(plain, colon.end()):
        return "target-variable", goals, *_groups(assignment, code)
    end = f"{plain};".index(";")
    recipe = [whole[end + 1 :]] if end < len(code) else []
    pattern, is_static, _ = plain[colon.end() : end].partition(":")
    needs = colon.end() + len(pattern) + 1 if is_static else colon.end()
    return "rule", goals, colon[1], code[colon.end() : needs].rstrip(":"), code[needs:end], *recipe


def _groups(match: re.Match[str], text: str) -> list[str]:
    """Those of a match in the masked text, as they are in the text itself."""
    return [text[slice(*match.span(number))] for number in range(1, match.re.groups + 1)]


def _condition(directive: str, text: str) -> tuple[str, ...]:
    """A comparison that cannot be parsed has no arguments."""
    if directive.endswith("def"):
        return directive, text.strip()
    if quoted := _QUOTED_PAIR.match(text):
        return directive, quoted[1][1:-1], quoted[2][1:-1]
    sides = _split(text[1 : _closing(text, 0)], "()", 2) if text.startswith("(") else []
    return (directive, sides[0].rstrip(" \t"), sides[1].lstrip()) if len(sides) == 2 else (directive,)


def _logical_lines(text: str) -> Iterator[_Line]:
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        parts.append(line)
        if (len(line) - len(line.rstrip("\\"))) % 2 == 0:
            yield _Line("\n".join(parts), number - len(parts) + 1, number)
            parts = []


def _joined(text: str) -> str:
    """Outside recipes, a backslash and line end are one space, together with the blanks around them."""
    if "\n" not in text:
        return text
    first, *middle, last = text.split("\\\n")
    return " ".join([first.rstrip(" \t"), *filter(None, map(str.strip, middle)), last.lstrip(" \t")])


def _without_comment(text: str) -> str:
    if "#" not in text:
        return text
    comment = re.search(r"(?<!\\)#", masked(text))
    return text[: comment.start() if comment else None].replace("\\#", "#")


def masked(text: str) -> str:
    """The same length, with each reference as a plain word."""
    parts, at = [], 0
    for start, end in _references(text):
        parts += [text[at:start], "x" * (end - start)]
        at = end
    return "".join(parts) + text[at:]


def _references(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := text.find("$", end, len(text) - 1)) >= 0:
        end = min(_closing(text, start + 1) + 1, len(text)) if text[start + 1] in "({" else start + 2
        yield start, end


_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}


def _closing(text: str, start: int) -> int:
    """Where the bracket at `start` is closed, or else the end. Make counts only brackets of that kind."""
    depth = 0
    for bracket in _BRACKETS[text[start]].finditer(text, start):
        depth += 1 if bracket[0] in "({" else -1
        if not depth:
            return bracket.start()
    return len(text)


def _split(text: str, brackets: str, most: int) -> list[str]:
    """At the commas outside brackets, into `most` parts at most."""
    parts: list[str] = []
    depth = start = 0
    for mark in re.finditer(f"[{brackets},]", text):
        depth += (mark[0] == brackets[0]) - (mark[0] == brackets[1])
        if mark[0] == "," and depth <= 0 and len(parts) + 1 != most:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [*parts, text[start:]]


@lru_cache(4096)
def pieces(text: str) -> tuple[str | Reference, ...]:
    """The plain text and the references that a text is made of."""
    found: list[str | Reference] = []
    at = 0
    for start, end in _references(text):
        found += [text[at:start], "$" if text[start + 1] == "$" else _reference(text[start + 1 : end])]
        at = end
    return tuple(piece for piece in (*found, text[at:]) if piece)


def _reference(text: str) -> Reference:
    """`text` is what follows the dollar sign."""
    inside = text[1:-1] if text[1:] else text
    if (call := _CALL.match(inside)) and call[1] in ARGUMENTS:
        brackets = "()" if text[0] == "(" else "{}"
        return Reference(call[1], tuple(_split(inside[call.end() :], brackets, ARGUMENTS[call[1]])))
    substitution = re.fullmatch(r"(?s)([^:]*+):([^=]*+)=(.*)", masked(inside))
    return Reference("", tuple(_groups(substitution, inside)) if substitution else (inside,))
