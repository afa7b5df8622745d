"""Parses expressions by precedence climbing. What makes no sense becomes `Unparsed`; nothing raises."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from hipest.cpp.syntax import nodes
from hipest.cpp.syntax.keywords import STARTS_TYPE
from hipest.cpp.syntax.nodes import Node
from hipest.cpp.syntax.parse_types import TypeParser

if TYPE_CHECKING:
    from hipest.cpp.syntax.nodes import VarDecl

_LEVELS = ["|| or", "&& and", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", ".* ->*"]
_LONGEST_CHAIN = 200
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_PREFIXES = frozenset([*"+-!~*&", "++", "--", "not", "sizeof", "alignof", "throw", "delete", "co_await"])
_POSTFIXES = frozenset([*"([.{<", "->", "++", "--", "<<"])
_CASTS = frozenset(["static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"])
_CONSTANTS = frozenset(["true", "false", "nullptr"])


class ExpressionParser(TypeParser):
    def block(self, first: int, stop: int) -> nodes.Block:
        raise NotImplementedError

    def parameters(self, opening: int) -> list[VarDecl]:
        raise NotImplementedError

    def whole(self, first: int, stop: int) -> Node:
        """The tokens from `first` to `stop` as one expression."""
        items = self.listed(first, stop)
        node = items[0] if items else self.made(nodes.Unparsed(), first, stop=first)
        for item in items[1:]:
            node = self.made(nodes.Binary(",", node, item), first, node, item, stop=item.stop)
        return node

    def listed(self, first: int, stop: int, parse: Callable[[], Node] | None = None) -> list[Node]:
        outer, items = (self.at, self.stop), []
        self.at, self.stop = first, stop
        while self.at < stop:
            items.append(self.item(parse or self.expression))
            self.at += 1
        self.at, self.stop = outer
        return items

    def item(self, parse: Callable[[], Node]) -> Node:
        """All up to the next comma."""
        first, pieces = self.at, [parse()]
        while self.peek() not in (",", ""):
            before = self.at
            pieces.append(self.expression())
            self.at = max(self.at, before + 1)
        return pieces[0] if len(pieces) == 1 else self.made(nodes.Unparsed(), first, *pieces)

    def group(self) -> list[Node]:
        """The items in the brackets at hand."""
        first, close = self.at + 1, self.pass_group()
        return self.listed(first, close)

    def expression(self) -> Node:
        first, text = self.at, self.text
        if (first + 1 == self.stop or text[first + 1] == ",") and first < self.stop:
            return (
                self._primary() if text[first] not in _PREFIXES else self._unary()
            )  # most arguments are one token
        node = self._binary(1)
        sign = self.peek()
        if sign in nodes.ASSIGNMENTS:
            self.at += 1
            right = self.expression()
            return self.made(nodes.Binary(sign, node, right), first, node, right)
        if sign == "?":
            self.at += 1
            yes = self.expression()
            self.take(":")
            no = self.expression()
            return self.made(nodes.Conditional(node, yes, no), first, node, yes, no)
        return node

    def _binary(self, lowest: int) -> Node:
        first, left, operands = self.at, self._unary(), 1
        while (level := _PRECEDENCE.get(sign := self.peek(), 0)) >= lowest:
            if (operands := operands + 1) > _LONGEST_CHAIN:
                raise RecursionError  # each operand is a level of the tree, and questions climb it
            self.at += 1
            right = self._binary(level + 1)
            left = self.made(nodes.Binary(sign, left, right), first, left, right)
        return left

    def _unary(self) -> Node:
        first, word = self.at, self.peek()
        if word in _PREFIXES or word == "new":
            self.at += 1
            operand = self._operand_of(word)
            return self.made(nodes.Unary(word, operand), first, operand)
        if word == "(" and (to := self._cast_type()):
            operand = self._unary()
            return self.made(nodes.Cast(to, operand), first, to, operand)
        return self.postfix()

    def _operand_of(self, word: str) -> Node:
        if (word, self.peek()) in (("delete", "["), ("new", "("), ("sizeof", "...")):
            self.at = self.run.skip(self.at)
        if word in ("sizeof", "alignof") and self.peek() == "(":
            first, close = self.at + 1, self.pass_group()
            return (self.listed(first, close, self.type_or_expression) or [self.whole(first, close)])[0]
        return self._unary()

    def _cast_type(self) -> nodes.TypeName | None:
        """`(a) * b` is a product unless `a` can only be a type."""
        opening, close = self.at, self.run.closing(self.at, self.stop)
        if close + 1 >= self.stop:
            return None
        after, last = self.text[close + 1], self.text[close - 1]
        is_surely_type = self.text[opening + 1] in STARTS_TYPE or last in ("*", "&") or last.endswith("_t")
        starts_operand = after in ("(", "~", "!", "{", "::") or after[0].isalnum() or after[0] in "_'\""
        if after in _PRECEDENCE if not is_surely_type else after not in _PREFIXES and not starts_operand:
            return None
        self.at += 1
        if (is_surely_type or starts_operand) and (to := self.abstract_type()) and self.at == close:
            self.at += 1
            return to
        self.at = opening
        return None

    def postfix(self) -> Node:
        first, node = self.at, self._primary()
        while (word := self.peek()) in _POSTFIXES:
            if word == "(":
                arguments = self.group()
                node = self.made(nodes.Call(node, arguments), first, node, *arguments)
            elif word == "[":
                index = self.whole(self.at + 1, self.pass_group())
                node = self.made(nodes.Subscript(node, index), first, node, index)
            elif word in (".", "->"):
                node = self._member(node, first)
            elif word in ("++", "--"):
                self.at += 1
                node = self.made(nodes.Unary(word, node), first, node)
            elif word == "{" and isinstance(node, nodes.Identifier | nodes.TypeName):
                items = self.group()
                node = self.made(nodes.InitList(items, node), first, node, *items)
            elif self.run.opens_launch(self.at) and (chevrons := self._chevrons(node, first)):
                node = chevrons
            else:
                break
        return node

    def _member(self, owner: Node, first: int) -> Node:
        self.at += 1
        says_template = self.take("template")
        at, name = self.at, self.name()
        arguments = self.template_arguments(is_type=says_template)
        member = nodes.Member(owner, name, at, arguments, says_template)
        return self.made(member, first, owner, *arguments or ())

    def _chevrons(self, kernel: Node, first: int) -> Node | None:
        text, opening = self.text, self.at
        inside = at = opening + (3 if text[opening : opening + 2] == ["<", "<"] else 2)
        while at < self.stop and text[at] != ";":
            end = at
            while end < self.stop and text[end] in (">", ">>"):
                end += 1
            if "".join(text[at:end]).endswith(">>>"):
                close = end - (3 if "".join(text[end - 2 : end]) == ">>" else 2)
                is_spaced = not (self.run.are_joined(opening, inside) and self.run.are_joined(close, end))
                configuration, self.at = self.listed(inside, close), end
                chevrons = nodes.Chevrons(kernel, configuration, is_spaced)
                return self.made(chevrons, first, kernel, *configuration)
            at = max(end, self.run.skip(at))
        return None

    def _primary(self) -> Node:
        first, word = self.at, self.peek()
        if word in STARTS_TYPE or word in _CASTS:
            return self._conversion()
        if (word.isidentifier() and word not in _CONSTANTS) or word == "::":
            return self.identifier()
        if word == "(":
            return self.whole(first + 1, self.pass_group())
        if word == "{":
            return self._braces()
        if word == "[" and (function := self._lambda()):
            return function
        if word[:1].isalnum() or word[-1:] in ("'", '"') or word[1:2].isdigit():
            self.at += 1
            while word[-1] == '"' and self.peek().endswith('"'):
                self.at += 1
            return self.made(nodes.Constant(word), first)
        return self.made(nodes.Unparsed(), first)

    def _conversion(self) -> Node:
        first = self.at
        if self.peek() in _CASTS:
            self.at += 1
            to = next(iter(self.template_arguments(is_type=True) or ()), None)
        else:
            to = self.abstract_type()
            self.at = max(self.at, first + 1)
        if to and self.peek() == "(":
            operand = self.whole(self.at + 1, self.pass_group())
            return self.made(nodes.Cast(to, operand), first, to, operand)
        return to or self.made(nodes.Unparsed(), first)

    def _braces(self) -> Node:
        """A macro's argument may be a block."""
        first = self.at
        close = self.run.closing(first, self.stop)
        if self.text[close - 1] in (";", "}") and ";" in self.text[first:close]:
            return self.block(first + 1, self.pass_group())
        items = self.group()
        return self.made(nodes.InitList(items), first, *items)

    def _lambda(self) -> Node | None:
        first, specifiers = self.at, []
        parameters: list[VarDecl] = []
        at = self.run.skip(first)
        while at < self.stop and self.text[at] not in ("{", ";", "=", "["):
            if self.text[at] == "(" and not parameters:
                parameters = self.parameters(at)
            specifiers.append(self.text[at])
            at = self.run.skip(at)
        if at >= self.stop or self.text[at] != "{":
            return None
        self.at = at
        body = self.block(at + 1, self.pass_group())
        return self.made(nodes.Lambda(parameters, specifiers, body), first, *parameters, body)
