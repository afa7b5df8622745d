"""Parses one statement. Blocks inside it are left for later."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from hipest.cpp.syntax.nodes import Block, If, Jump, Loop, NamespaceDecl, Node, Unparsed
from hipest.cpp.syntax.outline import WITH_CONDITION, statement_end
from hipest.cpp.syntax.parse_declarations import DeclarationParser

if TYPE_CHECKING:
    from hipest.cpp.file import CppFile
    from hipest.cpp.macros import Expansion

_JUMPS = frozenset(["return", "co_return", "break", "continue", "goto", "case"])
_ONLY_IN_STATEMENTS = WITH_CONDITION | {";", "{", "do", "return", "="}
_AFTER_NO_TYPE = frozenset([*"=.[,)+-/%|^?", "->", "+=", "-=", "*=", "|=", "++", "--", "<<", "==", "!="])


def parse_block(
    run: CppFile | Expansion, first: int, stop: int, kind: Literal["code", "class", "namespace"]
) -> Block:
    block = Block(kind, _parse_statement)
    block.run, block.first, block.stop = run, first, stop
    return block


def parse_replacement(run: CppFile | Expansion, first: int, stop: int) -> Node:
    """What a macro stands for: an expression or type if it can be one, and else statements."""
    at = first
    while at < stop and run.text[at] not in _ONLY_IN_STATEMENTS:
        at = run.skip(at)
    if at < stop:
        return parse_block(run, first, stop, "code")
    parser = Parser(run, first, stop)
    try:
        items = parser.listed(first, stop, parser.type_or_expression)
    except RecursionError:
        items = []
    return items[0] if len(items) == 1 else parser.made(Unparsed(), first, *items, stop=stop)


def parse_operand(around: Node, at: int) -> Node:
    """The operand that starts at a token, where the statement around it could not be parsed."""
    parser = Parser(around.run, at, around.stop)
    try:
        node = parser.postfix()
    except RecursionError:
        node = parser.made(Unparsed(), at, stop=at + 1)
    node.parent = around
    return node


def _parse_statement(block: Block, first: int, stop: int) -> Node:
    parser = Parser(block.run, first, stop)
    try:
        node = parser.statement(in_code=block.kind == "code")
    except RecursionError:
        node = parser.made(Unparsed(), first, stop=stop)
    node.parent = block
    return node


class Parser(DeclarationParser):
    def block(self, first: int, stop: int) -> Block:
        return parse_block(self.run, first, stop, "code")

    def members(self, first: int, stop: int) -> Block:
        return parse_block(self.run, first, stop, "class")

    def statement(self, *, in_code: bool) -> Node:
        first, word, text = self.at, self.peek(), self.text
        end = self.stop - (text[self.stop - 1] == ";")
        if word == "{":
            return self._body(first, self.stop)
        if word in ("if", "switch"):
            return self._choice(word)
        if word in ("for", "while", "do"):
            return self._loop(word)
        if word in _JUMPS:
            end -= text[end - 1] == ":"
            value = self.whole(first + 1, end) if first + 1 < end else None
            return self.made(Jump(word, value), first, value, stop=self.stop)
        if "namespace" in (word, text[first + 1]) or (word == "extern" and text[first + 2] == "{"):
            return self._namespace()
        opening = self.run.skip(first + 1) if text[first + 1] == "(" else first + 1
        if in_code and (word == "else" or (text[first + 1] == "(" and text[opening] == "{")):
            head = self.whole(first, opening)  # a macro that stands for a loop's head, or a stray `else`
            body = self._body(opening, self.stop)
            return self.made(Unparsed(), first, head, body, stop=self.stop)
        return self._simple(first, end, in_code=in_code)

    def _simple(self, first: int, stop: int, *, in_code: bool = True) -> Node:
        """A declaration or an expression."""
        parser = Parser(self.run, first, stop)
        if self.text[first + 1] in _AFTER_NO_TYPE and self.text[first] not in ("operator", "["):
            return parser.whole(first, stop)
        if not (group := parser.declaration(in_code=in_code)):
            return parser.whole(first, stop)
        if parser.at >= stop:
            return group
        rest = parser.whole(parser.at, stop)
        return parser.made(Unparsed(), first, group, rest, stop=stop)

    def _body(self, first: int, stop: int) -> Block:
        if first < stop and self.text[first] == "{":
            return self.block(first + 1, self.run.closing(first, stop))
        body = self.block(min(first, stop), stop)
        body.starts = [first] if first < stop else []
        return body

    def _head(self, opening: int) -> tuple[list[Node | None], int]:
        """The parts between the semicolons of a head in parentheses, and the token after it."""
        if self.text[opening] != "(":
            return [], min(opening + 1, self.stop)
        close, parts = self.run.closing(opening, self.stop), list[Node | None]()
        first = at = opening + 1
        while at <= close:
            if at == close or self.text[at] == ";":
                may_declare = not {"=", ":", "{"}.isdisjoint(self.text[first:at])
                parts.append(
                    None if at == first else (self._simple if may_declare else self.whole)(first, at)
                )
                first = at + 1
            at = min(self.run.skip(at), max(close, at + 1))
        return parts, min(close + 1, self.stop)

    def _choice(self, keyword: str) -> Node:
        first = self.at
        head, after = self._head(first + 1 + (self.text[first + 1] == "constexpr"))
        start, condition = [None, None, *head][-2:]
        end = statement_end(self.run, after, self.stop)
        then = self._body(after, end)
        otherwise = self._body(end + 1, self.stop) if end < self.stop else None
        node = If(keyword, start, condition, then, otherwise) if condition else Unparsed()
        return self.made(node, first, start, condition, then, otherwise, stop=self.stop)

    def _loop(self, keyword: str) -> Node:
        first = self.at
        if keyword == "do":
            end = statement_end(self.run, first + 1, self.stop)
            body, head = self._body(first + 1, end), self._head(end + 1)[0] if end < self.stop else []
            condition = next(iter(head), None)
            return self.made(
                Loop(keyword, None, condition, None, body), first, body, condition, stop=self.stop
            )
        head, after = self._head(first + 1)
        start, condition, step = [*([None] if keyword == "while" else []), *head, None, None, None][:3]
        body = self._body(after, self.stop)
        loop = Loop(keyword, start, condition, step, body)
        return self.made(loop, first, start, condition, step, body, stop=self.stop)

    def _namespace(self) -> Node:
        first = opening = self.at
        while opening < self.stop and self.text[opening] != "{":
            opening += 1
        if opening == self.stop:
            return self.made(Unparsed(), first, stop=self.stop)
        head = self.text[first:opening]
        name = "".join(head[head.index("namespace") + 1 :]) if head[0] == "namespace" else ""
        body = parse_block(self.run, opening + 1, self.run.closing(opening, self.stop), "namespace")
        return self.made(NamespaceDecl(name, first), first, body, stop=self.stop)
