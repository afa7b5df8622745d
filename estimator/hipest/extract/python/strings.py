"""Finds the CUDA code in a Python file's strings, in pieces that remember where they are written."""

import ast
import contextlib
import re
from collections.abc import Callable, Iterator, Sequence

from hipest.extract.build.scripts import line_finder
from hipest.extract.python.module import Module, last_name
from hipest.model.notes import Piece

_PLACEHOLDER = "filled_in"
"""Stands for what the program puts into a string as it runs."""

_OPENING = re.compile(r"""(?:\s|\\\n|#.*)*+([A-Za-z]{0,2})('''|\"\"\"|'|")""")
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]*\}|[0-7]{1,3}|[^{}])"
_FORMAT = r"\{\{|\}\}|\{(?P<field>(?:[^{}]|\{[^{}]*\})*+)\}"
_PERCENT = r"%%|%(?P<field>(?:\(\w+\))?[-#0+]*\d*(?:\.\d+)?[sdifgrxe])"
_TEMPLATE = r"\$\$|\$(?P<field>\{\w+\}|\w+)"
_KEEPING = {"strip", "lstrip", "rstrip", "encode", "replace", "render"}
_TEMPLATES = {"format": _FORMAT, "substitute": _TEMPLATE, "safe_substitute": _TEMPLATE}

Fill = Callable[[str], str]
"""The text for a replacement field of an f-string."""


def _literal_pieces(text: str, line: int, column: int, fields: str, fill: Fill) -> Iterator[Piece]:
    """`text` is one or more adjacent literals. `fields` is the pattern of a template's fields, or empty."""
    position = 0

    def advance(to: int) -> None:
        nonlocal position, line, column
        breaks = text.count("\n", position, to)
        column = to - text.rfind("\n", position, to) if breaks else column + to - position
        line, position = line + breaks, to

    while opening := _OPENING.match(text, position):
        prefix, quote = opening[1].lower(), opening[2]
        advance(opening.end())
        slots = _FORMAT if "f" in prefix else fields
        tokens = re.compile(f"(?P<end>{quote})|(?P<escape>{_ESCAPE})|(?P<slot>{slots or '(?!)'})|\n|\\Z")
        value, start = "", (line, column)
        while token := tokens.search(text, position):
            value += text[position : token.start()]
            advance(token.end())
            if token["end"] or not token[0]:
                break
            value += _meaning(token, "r" in prefix, fill if "f" in prefix else lambda _: _PLACEHOLDER)
            if "\n" in token[0] or value.endswith("\n"):
                yield Piece(value, *start)
                value, start = "", (line, column)
        yield Piece(value, *start)


def _meaning(token: re.Match[str], raw: bool, fill: Fill) -> str:
    if token["slot"]:
        return token[0][0] if token["field"] is None else fill(token["field"])
    if token["escape"] and not raw and token[0][1] in "\n\\'\"abfnrtvxuUN01234567":
        with contextlib.suppress(UnicodeError):
            value = token[0].encode().decode("unicode_escape")
            return value if value.isprintable() or value == "\n" else " "
    return token[0]


class Strings:
    """Each literal is given out once, because a site is counted once, where it is written."""

    def __init__(self, module: Module, lines: Sequence[str]) -> None:
        self._module, self._lines = module, lines
        self._taken: set[ast.AST] = set()

    def take(self, node: ast.expr) -> list[Piece]:
        """The text that an expression builds, following variables."""
        return list(self._pieces(node))

    def others(self, marks: re.Pattern[str]) -> Iterator[list[Piece]]:
        """The strings not yet taken that look like kernels, each with what it is joined to."""
        nodes, parents = self._module.nodes, self._module.parents
        self._taken.update(n.value for n in nodes if isinstance(n, ast.Expr) and _is_literal(n.value))
        constants = (node for node in nodes if isinstance(node, ast.Constant) and _is_literal(node))
        for literal in (node for node in constants if marks.search(str(node.value))):
            node: ast.expr = literal
            while isinstance(parent := parents[node], ast.expr) and _builds_on(parent, node):
                node = parent
            # Starting from the variable also finds what `+=` adds to it.
            match parent:
                case ast.Assign([ast.Name() as target]) | ast.AugAssign(ast.Name() as target):
                    starts = [target, node] if len(self._module.assigned(target)) == 1 else [node]
                case _:
                    starts = [node]
            yield from filter(None, map(self.take, starts))

    def _pieces(self, start: ast.expr) -> Iterator[Piece]:
        """Without recursion, since a text may be built through any number of variables."""
        pending: list[tuple[ast.expr | Piece, str]] = [(start, "")]
        while pending:
            node, fields = pending.pop()
            if isinstance(node, Piece):
                yield node
            elif node not in self._taken and _is_literal(node):
                self._taken.update([node, *getattr(node, "values", ())])
                yield from self._literal(node, fields)
            elif node not in self._taken:
                self._taken.add(node)
                parts, fields, separator = self._parts(node, fields)
                if not parts:
                    yield Piece(_PLACEHOLDER, node.lineno, 1)
                for part in reversed(parts):
                    if separator:
                        pending.append((Piece(separator, part.end_lineno or part.lineno, 1), ""))
                    pending.append((part, fields))

    def _parts(self, node: ast.expr, fields: str) -> tuple[list[ast.expr], str, str]:
        """The expressions whose texts make up this one's, the kind of their fields, and what follows each."""
        match node:
            case ast.BinOp(op=ast.Add()):
                parts: list[ast.expr] = []
                while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
                    parts.append(node.right)
                    self._taken.add(node)
                    node = node.left
                return [node, *reversed(parts)], fields, ""
            case ast.BinOp(template, ast.Mod()):
                return [template], _PERCENT, ""
            case ast.List(items) | ast.Tuple(items):
                return items, fields, "\n"
            case ast.IfExp(_, first, second):
                return [first, second], fields, "\n"
            case ast.Call(ast.Attribute(owner, name)) if name in _TEMPLATES or name in _KEEPING:
                return [owner], _TEMPLATES.get(name, fields), ""
            case ast.Call(function, [text]) if last_name(function) in ("join", "dedent", "Template"):
                return [text], fields, ""
        # Of several assignments, the nearest one above is the likeliest; the others are found on their own.
        given = sorted(self._module.assigned(node), key=lambda value: value.lineno)
        above = [value for value in given if value.lineno <= node.lineno]
        return [*(above[-1:] or given[:1]), *self._module.added(node)], fields, ""

    def _literal(self, node: ast.expr, fields: str) -> Iterator[Piece]:
        rows = [line.encode() for line in self._lines[node.lineno - 1 : node.end_lineno]]
        rows[-1] = rows[-1][: node.end_col_offset]  # the parser counts bytes
        column = len(rows[0][: node.col_offset].decode(errors="replace")) + 1
        rows[0] = rows[0][node.col_offset :]
        text = b"\n".join(rows).decode(errors="replace")
        return _literal_pieces(text, node.lineno, column, fields, self._constant)

    def _constant(self, name: str) -> str:
        """A number or word that an f-string takes from a variable, such as the width of a warp."""
        match self._module.values.get(name.strip()):
            case [ast.Constant(int() | str() as value)] if isinstance(value, str) or abs(value) < 2**64:
                return str(value) if re.fullmatch(r"\w+", str(value)) else _PLACEHOLDER
        return _PLACEHOLDER


def _is_literal(node: ast.AST) -> bool:
    is_constant = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_constant or isinstance(node, ast.JoinedStr)


def _builds_on(parent: ast.expr, node: ast.expr) -> bool:
    match parent:
        case ast.JoinedStr() | ast.BinOp(op=ast.Add()):
            return True
        case ast.BinOp(left, ast.Mod()):
            return left is node
        case ast.Attribute(attr=name):
            return name in _TEMPLATES or name in _KEEPING
        case ast.Call(function):
            return function is node or last_name(function) in ("dedent", "Template")
    return False


def in_unparsed(text: str, marks: re.Pattern[str]) -> Iterator[list[Piece]]:
    """The kernels in the triple-quoted strings of a file that does not parse."""
    strings = r"""#.*|[A-Za-z]{0,2}(?:(?P<long>'''|\"\"\")[\s\S]*?(?:(?P=long)|\Z)|"[^"\n]*"|'[^'\n]*')"""
    line_at = line_finder(text)
    for string in re.finditer(strings, text):
        if string["long"] and marks.search(string[0]):
            line, column = line_at(string.start()), string.start() - text.rfind("\n", 0, string.start())
            yield list(_literal_pieces(string[0], line, column, "", lambda _: _PLACEHOLDER))
