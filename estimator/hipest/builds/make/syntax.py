"""The statements of a Makefile, and the references in its text, by the line-based grammar of GNU Make 4.3.

What only evaluation can tell is left to it: whether a line that starts with a tab belongs to a rule, and
what a line that is nothing but references comes to.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hipest.builds.blocks import nested_blocks
from hipest.builds.record import BuildSyntaxError
from hipest.model.notes import Command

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
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}


class Reference(NamedTuple):
    """`$(function arguments)`. Without a function: a variable's name, and the sides of any `:a=b`."""

    function: str
    arguments: tuple[str, ...]


def make_statements(text: str) -> Iterator[Command]:
    return nested_blocks(_flat(text), ("if",))


def _flat(whole: str) -> Iterator[Command]:
    """An indented directive would fail in a recipe, except for the shell's `else` under `.ONESHELL`."""
    lines, prefix, is_one_shell = _logical_lines(whole), "\t", ".ONESHELL" in whole
    for text, first, last in lines:
        code, is_indented = _without_comment(_joined(text)), text.startswith(prefix)
        test = _CONDITIONAL.fullmatch(code) if code.strip() else None
        if test and (test[2] or not (is_indented and is_one_shell)):
            name = (test[1] or "") + ("if" if test[2] else "")
            yield Command(name, _condition(test[2], test[3]) if test[2] else (), first, last)
        elif define := _DEFINE.fullmatch(masked(code)):
            modifiers, directive, name, operator = _groups(define, code)
            body, last = _definition(lines, prefix, first) if directive == "define" else ("", last)
            operator = (operator or "=") if directive == "define" else directive
            yield Command("assign", (modifiers, name, operator, body), first, last)
        elif is_indented:
            yield Command("recipe", (text[1:],), first, last)
        elif code.strip():
            name, *arguments = statement(text)
            if name == "assign" and arguments[1] == ".RECIPEPREFIX":
                prefix = arguments[3].replace("$(.RECIPEPREFIX)", "")[:1] or "\t"
            yield Command(name, tuple(arguments), first, last)


def _definition(lines: Iterator[tuple[str, int, int]], prefix: str, start: int) -> tuple[str, int]:
    """The body of a `define`, and the line of its `endef`."""
    body, depth = list[str](), 1
    for text, _, last in lines:
        if not text.startswith(prefix) and (word := re.match(r"\s*(define|endef)\b", text)):
            depth += 1 if word[1] == "define" else -1
        if not depth:
            return "\n".join(body), last
        body.append(_joined(text))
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


def _logical_lines(text: str) -> Iterator[tuple[str, int, int]]:
    """Each with its first and last line. The backslashes and line ends that continue it are kept."""
    last = 0
    for line in re.findall(r"(?s)((?:[^\\\n]|\\.)*+)\n", f"{text}\n\n"):
        first, last = last + 1, last + 1 + line.count("\n")
        yield line, first, last


def _joined(text: str) -> str:
    """Outside recipes, a backslash and line end are one space, together with the blanks around them."""
    return re.sub(r"(?<![ \t])[ \t]*+(?:\\\n[ \t]*+)+", " ", text)


def _without_comment(text: str) -> str:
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
