"""Parses names and types. Nothing is looked up, so what follows a name decides what it is."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from hipest.cpp.syntax.keywords import (
    BUILT_IN_TYPES,
    CLASS_KEYS,
    NOT_A_TYPE,
    OF_EXPRESSION,
    SPECIFIERS,
    is_attribute,
)
from hipest.cpp.syntax.nodes import Identifier, Node, TypeName
from hipest.cpp.syntax.tokens import CLOSING

if TYPE_CHECKING:
    from hipest.cpp.file import CppFile
    from hipest.cpp.macros import Expansion
    from hipest.cpp.syntax.nodes import ClassDecl


_Kind = TypeVar("_Kind", bound=Node)
_AFTER_TEMPLATE = frozenset([*"(){},;>=?:.*/+|", "::", ">>", "<<", "&&", "||", "==", "!=", "...", "<"])
_CONTINUES_NAME = frozenset(["::", "<", "##"])
_ANGLES = {"<": 1, ">": -1, ">>": -2}
_LONGEST_TEMPLATE = 400


class TypeParser:
    def __init__(self, run: CppFile | Expansion, first: int, stop: int) -> None:
        self.run, self.text, self.at, self.stop = run, run.text, first, stop

    def expression(self) -> Node:
        raise NotImplementedError

    def listed(self, first: int, stop: int, parse: Callable[[], Node] | None = None) -> list[Node]:
        raise NotImplementedError

    def class_definition(self) -> ClassDecl | None:
        raise NotImplementedError

    def peek(self) -> str:
        return self.text[self.at] if self.at < self.stop else ""

    def take(self, word: str) -> bool:
        found = self.text[self.at] == word if self.at < self.stop else False
        self.at += found
        return found

    def pass_group(self) -> int:
        """Steps over the brackets at hand, and gives the closing one."""
        close = self.run.closing(self.at, self.stop)
        self.at = close + 1 if close < self.stop else self.stop
        return close

    def made(self, node: _Kind, first: int, *parts: Node | None, stop: int = 0) -> _Kind:
        node.run, node.first, node.stop = self.run, first, stop or self.at
        if parts:
            node.parts = present = [*filter(None, parts)]
            for part in present:
                part.parent = node
        return node

    def name(self) -> str:
        first = self.at
        self.take("~")
        if self.take("operator"):
            self.at += 2 * (self.peek() in ("(", "["))
            while self.peek() not in ("(", ";", ""):
                self.at += 1
        elif self.peek().isidentifier():
            self.at += 1
        while self.peek() == "##":
            self.at = min(self.at + 2, self.stop)
        return "".join(self.text[first : self.at])

    def identifier(self, *, is_type: bool = False) -> Identifier:
        first, scope = self.at, None
        word = self.text[first]
        if (
            first < self.stop
            and self.text[first + 1] not in _CONTINUES_NAME
            and word.isidentifier()
            and word != "operator"
        ):
            self.at += 1
            return self.made(Identifier(word, first), first)
        is_global = self.take("::")
        while True:
            says_template = scope is not None and self.take("template")
            at, name = self.at, self.name()
            arguments = self.template_arguments(is_type=is_type or says_template)
            node = Identifier(name, at, scope, arguments, is_global, says_template)
            scope = self.made(node, first, scope, *arguments) if arguments else self.made(node, first, scope)
            if not self.take("::"):
                return scope

    def template_arguments(self, *, is_type: bool) -> list[Node] | None:
        if self.peek() != "<" or (close := self.closing_angle(is_type=is_type)) is None:
            return None
        first, self.at = self.at + 1, min(close + 1, self.stop)
        return self.listed(first, close, self.type_or_expression)

    def closing_angle(self, *, is_type: bool) -> int | None:
        """A `>>` closes two lists, so the inner one ends where the outer one's arguments stop."""
        text, depth, at, is_logic = self.text, 0, self.at, False
        while (
            at <= min(self.stop, self.at + _LONGEST_TEMPLATE) and text[at] != ";" and text[at] not in CLOSING
        ):
            depth += _ANGLES.get(text[at], 0)
            if at == self.stop:
                return at if depth < 0 else None
            if depth <= 0:
                after = text[at + 1]
                is_sure = is_type or after == "::" or at + 1 == self.stop
                return at if depth == 0 and (is_sure or (after in _AFTER_TEMPLATE and not is_logic)) else None
            is_logic = is_logic or text[at] in ("&&", "||", "?", "<<")
            at = self.run.skip(at)
        return None

    def type_or_expression(self) -> Node:
        """A lone name is left an expression, though it may turn out to be a type."""
        first, node = self.at, self.expression()
        if self.text[self.at - 1] not in ("*", "&", "&&") and self.peek() not in SPECIFIERS:
            return node
        end, self.at = self.at, first
        if written := self.abstract_type():
            return written
        self.at = end
        return node

    def abstract_type(self) -> TypeName | None:
        """A type with its `*` and `&`, as in a cast."""
        if written := self.type_name():
            written.pointers, _ = self.pointers()
            written.stop = self.at
        return written

    def pointers(self) -> tuple[int, bool]:
        count, is_reference = 0, False
        while (word := self.peek()) in ("*", "&", "&&", "...") or word in SPECIFIERS:
            count, is_reference = count + (word == "*"), is_reference or word[0] == "&"
            self.at += 1
        return count, is_reference

    def type_name(self) -> TypeName | None:
        """All that stands before a declarator."""
        first, written = self.at, TypeName([], [])
        parts: list[Node] = []
        while word := self.peek():
            if word in CLASS_KEYS and (defined := self.class_definition()):
                written.defined = defined
                parts.append(defined)
            elif word in BUILT_IN_TYPES:
                written.built_in.append(word)
                self.at += 1
            elif word in SPECIFIERS or word in ('"C"', '"C++"'):
                written.specifiers.append(word)
                self.at += 1
            elif word in OF_EXPRESSION and self.text[self.at + 1] == "(":
                self.at += 1
                operands = self.listed(self.at + 1, self.pass_group())
                written.of, parts = next(iter(operands), None), parts + operands
            elif word == "[" == self.text[self.at + 1]:
                self.pass_group()
            elif not (found := self._attribute(written) or self._type_or_macro(written)):
                break
            else:
                parts.append(found)
        if written.name and (written.built_in or written.defined):
            written.specifiers.append(written.name.name)
            written.name = None
        return self.made(written, first, *parts) if self.at > first else None

    def _attribute(self, written: TypeName) -> Node | None:
        if not is_attribute(word := self.peek()):
            return None
        written.specifiers.append(word)
        return self.attribute()

    def attribute(self) -> Node:
        raise NotImplementedError

    def _type_or_macro(self, written: TypeName) -> Identifier | None:
        """Of several names in a row the last is declared, and all but one of the rest are macros."""
        first, word = self.at, self.peek()
        if (not word.isidentifier() and word != "::") or word in NOT_A_TYPE:
            return None
        has_type = written.name or written.built_in or written.defined or written.of
        if has_type and self.text[first + 1] in ("=", ";", ",", ")", "[", "(", "__attribute__"):
            return None
        name = self.identifier(is_type=True)
        if has_type and not (self.peek().isidentifier() or self.peek() in ("*", "&", "&&")):
            self.at = first
            return None
        macro, written.name = written.name, name
        if macro and not macro.name.isupper() and name.name.isupper() and len(name.name) > 1:
            macro, written.name = name, macro
        written.specifiers += [macro.name] if macro else []
        return name
