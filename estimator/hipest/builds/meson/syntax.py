"""The statements of a `meson.build` or of its options file.

Meson's expressions are nearly Python's, so each is respelt as Python and left to its parser. That is a
statement's last argument. `a ? b : c` becomes `a if b else c`, which keeps the order of the operands.
"""

import ast
import keyword
import re
from collections.abc import Iterator
from functools import lru_cache

from hipest.builds.blocks import nested_blocks
from hipest.builds.record import BuildSyntaxError
from hipest.model.notes import DEEPEST, Command

_TOKEN = re.compile(
    r"""(?sx) (?P<gap> (?:[ \t] | \\[ \t]*(?:\#[^\n]*)?\n | \#[^\n]*)*+ )
    (?P<token> f?'''.*?''' | f?'(?:[^'\\]|\\.)*+' | \w+ | [=!<>+]= | . )"""
)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'"}
_KEYWORDS = ("if", "elif", "else", "endif", "foreach", "endforeach", "break", "continue")
_IN_PYTHON = {"true": "True", "false": "False", "?": "if", "and": "and", "or": "or", "not": "not", "in": "in"}
_COLONS = {"?": "else", "(": "="}
"""What a colon is, by what it stands inside."""


def meson_statements(text: str) -> Iterator[Command]:
    return nested_blocks(_flat(text), ("if", "foreach"))


@lru_cache(4096)
def expression(code: str) -> ast.expr:
    return ast.parse(f"({code})", mode="eval").body


def _flat(text: str) -> Iterator[Command]:
    """A line end inside brackets ends no statement."""
    tokens: list[str] = []
    first, line, depth = 1, 1, 0
    for match in _TOKEN.finditer(text):
        token = match["token"]
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth > DEEPEST:
            raise RecursionError
        if token != "\n" or depth:
            tokens += [token, "\n" * (match["gap"] + token.strip()).count("\n")]
        elif tokens:
            yield _statement([*filter(None, tokens)], first, line)
            tokens = []
        line += match[0].count("\n")
        first = first if tokens else line
    if tokens:
        raise BuildSyntaxError(first)


def _statement(tokens: list[str], first: int, last: int) -> Command:
    """One that is only an expression is named by its first word."""
    match tokens:
        case ["foreach", key, ",", value, ":", *rest]:
            name, variables = "foreach", [key, value]
        case ["foreach" as name, variable, ":", *rest] | [variable, "=" | "+=" as name, *rest]:
            variables = [variable]
        case [name, *rest] if name in _KEYWORDS:
            name, variables = name.replace("elif", "elseif"), []
        case _:
            name, variables, rest = tokens[0], [], tokens
    code = " ".join(_as_python(rest))
    try:
        expression(code)
    except (SyntaxError, ValueError, MemoryError) as error:
        raise BuildSyntaxError(first) from error
    return Command(name, (*map(python_name, variables), code), first, last)


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _as_python(tokens: list[str]) -> Iterator[str]:
    inside = [""]
    for token in tokens:
        if token == ":":
            yield _COLONS.get(inside[-1], token)
        elif token.endswith("'") and token[1:]:
            yield _string(token)
        else:
            yield _IN_PYTHON.get(token) or python_name(token)
        if token in ("(", "[", "{", "?"):
            inside.append(token)
        elif (token in (")", "]", "}") and inside[1:]) or (token == ":" and inside[-1] == "?"):
            inside.pop()


def _string(token: str) -> str:
    """`f'a@b@'` becomes `'a' + b.to_string()`."""
    quoted = token.removeprefix("f").replace("\0", "")
    if quoted.startswith("'''"):
        text = quoted[3:-3]
    else:
        text = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), quoted[1:-1])
    parts = re.split(r"@([A-Za-z_]\w*)@", text) if token[0] == "f" else [text]
    terms = (f"{python_name(part)}.to_string()" if at % 2 else repr(part) for at, part in enumerate(parts))
    return f"({' + '.join(terms)})"
