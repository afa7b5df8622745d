"""The statements of a Makefile."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from hipest.model.notes import DEEPEST, Command

_ASSIGNMENT = re.compile(r"\s*(?:(?:export|override|private)\s+)*([^\s:=#]+?)\s*(:{0,3}=|[?+!]=)\s*(.*)")
_COMMENT = re.compile(r"(?<!\\)#.*")
_TEST = re.compile(r"\s*(else\s+)?(ifn?(?:eq|def))\b(.*)")
_BLOCK_END = re.compile(r"\s*(else|endif)\s*(?:#|$)")


class MakeReader:
    """The grammar loses whole blocks over shell code and substitutions, so it is given an outline: a row for
    each logical line, with references, values and recipes as plain words. Their text is then found by row.

    An assignment is named by its operator. A rule is followed by the lines of its recipe.
    """

    def __init__(self, text: str) -> None:
        self._rows: list[str] = []
        self.lines = [1]
        """The line at which each row starts."""
        for row in re.split(r"(?<!\\)\n", text):
            self._rows.append(row.replace("\\\n", " "))
            self.lines.append(self.lines[-1] + row.count("\n") + 1)
        self.outline = "".join(f"{row}\n" for row in _outline(self._rows))

    def statements(self, nodes: Iterable[Node], depth: int = 0) -> Iterator[Command]:
        if depth > DEEPEST:
            raise RecursionError
        for node in nodes:
            if node.type == "conditional":
                yield self._conditional(node, depth)
            elif node.type in ("recipe", "export_directive", "override_directive", "ERROR"):
                yield from self.statements(node.named_children, depth + 1)
            elif command := self._simple(node):
                yield command
                if node.type == "rule":
                    yield from self.statements((c for c in node.children if c.type == "recipe"), depth + 1)

    def _simple(self, node: Node) -> Command | None:
        row = min(node.start_point[0], len(self._rows) - 1)
        text, lines = self._rows[row], (self.lines[row], self.lines[row + 1] - 1)
        code = _COMMENT.sub("", text).strip()
        assigned = _ASSIGNMENT.fullmatch(code)
        match node.type:
            case "recipe_line":
                return Command("recipe", (text,), *lines)
            case "variable_assignment" | "shell_assignment" if assigned:
                return Command(assigned[2], (assigned[1], assigned[3]), *lines)
            case "variable_assignment":
                return Command("target-variable", (code.partition("=")[2],), *lines)
            case "rule":
                plain = _masked(code)
                colon, end = plain.find(":"), f"{plain};".index(";")
                return Command("rule", (code[:colon], code[colon:end].lstrip(":")), *lines)
            case "define_directive":
                body = " ".join(self._rows[row + 1 : _last_row(node)])
                return Command("=", ("".join(code.split()[1:2]), body), *lines)
            case "include_directive":
                return Command("include", tuple(code.split(maxsplit=1)[1:]), *lines)
        return None

    def _conditional(self, node: Node, depth: int) -> Command:
        heads = [node, *(c for c in node.children if c.type in ("elsif_directive", "else_directive"))]
        rows = [*(head.start_point[0] for head in heads), _last_row(node) + 1]
        arms = []
        for head, row, end in zip(heads, rows, rows[1:], strict=False):
            test = _TEST.match(_COMMENT.sub("", self._rows[row]))
            body = tuple(self.statements(head.named_children, depth + 1))
            arms.append(
                Command("arm", test.groups()[1:] if test else (), self.lines[row], self.lines[end] - 1, body)
            )
        return Command("if", (), arms[0].line, arms[-1].end_line, tuple(arms))


def _last_row(node: Node) -> int:
    return node.end_point[0] - (node.end_point[1] == 0)


def _outline(rows: Iterable[str]) -> Iterator[str]:
    """A tab starts a recipe only after a rule. Elsewhere it indents."""
    in_rule = False
    for row in rows:
        if test := _TEST.match(row):
            yield f"{'else ' * bool(test[1])}{test[2]} {'(x,x)' if test[2].endswith('eq') else 'x'}"
        elif end := _BLOCK_END.match(row):
            yield end[1]
        elif in_rule and row.startswith("\t") and row.strip():
            yield "\tx"
        else:
            yield (statement := _outlined(row))
            in_rule = in_rule if statement == "#" else ":" in statement and "=" not in statement


def _outlined(row: str) -> str:
    head, sign, _ = _masked(_COMMENT.sub("", row)).partition(";")[0].partition("=")
    words = re.sub(r"[^\w\s:+?!.%|-]", "x", head).split()
    if not sign and ":" not in head and not (words and re.fullmatch(r"define|endef|[-s]?include", words[0])):
        return "#"  # a call that is there for its effect, or a directive that makes no target
    return " ".join(words).rstrip(":+?! ") + " = x" if sign else " ".join(words)


def _masked(text: str) -> str:
    """The same length, with each reference as a plain word."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"\$[({]|[(){}]", text):
        if not depth and mark[0][0] == "$":
            parts.append(text[start : mark.start()])
            depth, start = 1, mark.start()
        elif depth and not (depth := depth + (mark[0][-1] in "({") - (mark[0] in ")}")):
            parts.append("x" * (mark.end() - start))
            start = mark.end()
    return "".join(parts) + ("x" * (len(text) - start) if depth else text[start:])
