"""One file as the checks see it. Nothing is unpacked or parsed until something is asked."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING

from hipest.cpp import macros
from hipest.cpp.syntax.nodes import (
    Block,
    Call,
    Chevrons,
    Decl,
    FunctionDecl,
    Identifier,
    MacroDecl,
    Node,
    Unparsed,
    VarDecl,
    declared_in,
    remembered,
)
from hipest.cpp.syntax.parse import parse_block, parse_operand, parse_replacement
from hipest.cpp.syntax.tokens import PADDING
from hipest.cpp.unpacked import UnpackedFile
from hipest.model.facts import Definition, Space
from hipest.model.packed import unpack
from hipest.model.project import State, Unit

if TYPE_CHECKING:
    from hipest.cpp.program import Program


class CppFile(UnpackedFile):
    def __init__(self, program: Program, unit: Unit) -> None:
        super().__init__(program, unit)
        self.file = self
        self.lookups: dict[object, list[Decl]] = {}
        self._macros: dict[str, list[MacroDecl]] = {}
        self._functions: dict[int, FunctionDecl | MacroDecl | None] = {}

    @cached_property
    def root(self) -> Block:
        return parse_block(self, PADDING, self.code.code_end, "namespace")

    def node_at(self, at: int) -> Node | None:
        """None in the condition of an `#if`."""
        if at < self.code.code_end:
            node = self.root.node_at(at)
        elif macro := self.macro_at(at):
            node = self._parsed(macro).node_at(at)
        else:
            return None
        if isinstance(node, Unparsed) and self.text[at].isidentifier() and node.first <= at < node.stop:
            return parse_operand(node, at).node_at(at)
        return node

    def nodes(
        self,
        words: frozenset[str],
        *,
        expanded: bool = False,
        before: str = "",
        after: str = "",
        spaces: Container[Space | None] | None = None,
    ) -> Iterator[Node]:
        """The node of each token that is one of `words`; if `expanded`, in the macros' expansions too.

        The other options spare the parser the tokens that cannot matter. They keep those that stand `before`
        three tokens which match a pattern, or `after` a token, or in functions of some `spaces`.
        """
        if self.has(words):
            found = self.find_any(words) if not after else self._following(after, words)
            found = [at for at in found if self.space_at(at) in spaces] if spaces else found
            if before:
                pattern = re.compile(before)
                found = [at for at in found if self.stands_before(at, pattern)]
            yield from filter(None, map(self.node_at, found))
        if expanded and self.has(names := self.program.macros_using(words)):
            for at in self.find_any(names):
                if at < self.code.code_end and isinstance(use := self.node_at(at), Identifier):
                    yield from macros.nodes_in_expansions(use, words, names)

    def _following(self, first: str, words: frozenset[str]) -> list[int]:
        return sorted(at + 1 for word in self.among(words) for at in self.find(first, word))

    def nodes_in(self, part: Node, words: frozenset[str]) -> Iterator[Node]:
        """The same within one function or statement, with the expansions of all its macros."""
        yield from _nodes_written_in(part, words)
        for use in _macro_uses(part):
            yield from macros.nodes_in_expansions(use, words, self.program.defined.lists)

    def calls(
        self, words: frozenset[str], *, expanded: bool = False, spaces: Container[Space | None] | None = None
    ) -> Iterator[Call]:
        """Calls of the global functions of these names."""
        for node in self.nodes(words, expanded=expanded, spaces=spaces):
            if isinstance(node, Identifier) and not node.scope and node.called:
                yield node.called

    def chevrons(self) -> Iterator[Chevrons]:
        found = map(self.node_at, unpack(self.code.chevrons))
        return (node for node in found if isinstance(node, Chevrons))

    def function_at(self, at: int) -> FunctionDecl | MacroDecl | None:
        """The outermost function, or the macro, that a token is in."""
        number = self.body_number(at)
        if number < 0:
            return None
        at = self.closes[number] if at < self.code.code_end else at
        if at not in self._functions:
            node = self.node_at(at)
            around = [node, *node.ancestors()] if node else []
            found = [each for each in around if isinstance(each, FunctionDecl | MacroDecl)]
            self._functions[at] = found[-1] if found else None
        return self._functions[at]

    def functions_with(self, words: frozenset[str], longest: int = 0) -> Iterator[FunctionDecl | MacroDecl]:
        """The functions and macros that hold one of the words and are not for the host alone."""
        found = {self.body_number(at): at for at in self.find_any(words)}
        found.pop(-1, None)
        for number, at in found.items():
            is_short = not longest or self.closes[number] - self.heads[number] <= longest
            if self.space_at(at) != "host" and is_short and (function := self.function_at(at)):
                yield function

    def functions_named(self, names: frozenset[str]) -> Iterator[Decl]:
        if self.has(names):
            for name in sorted(names.intersection(function.name for function in self.unit.facts.functions)):
                yield from self.declared(name)

    def declared(self, name: str) -> list[Decl]:
        """What the file declares by a name outside functions and classes, in every branch."""
        return declared_in(self.root, name)

    @cached_property
    def _definitions(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = {}
        for definition in self.unit.facts.definitions:
            found.setdefault(definition.name, []).append(definition)
        return found

    @cached_property
    def _macro_names(self) -> Sequence[int]:
        return unpack(self.code.macros)[::3]

    @cached_property
    def _macro_extents(self) -> dict[int, Sequence[int]]:
        numbers = unpack(self.code.macros)
        return {self.start[numbers[n]]: numbers[n : n + 3] for n in range(0, len(numbers), 3)}

    def macros(self, name: str) -> list[MacroDecl]:
        """The file's definitions of a macro, in order and in every branch."""
        if name not in self._macros:
            self._macros[name] = found = []
            for definition in self._definitions.get(name, ()):
                if definition.value is not None:
                    found.append(self._macro(definition))
                elif self.unit.state(definition.place.branch) == State.ON:
                    for earlier in found:
                        earlier.until = earlier.until or definition.place.offset
        return self._macros[name]

    def _macro(self, definition: Definition) -> MacroDecl:
        at, body, end = self._macro_extents.get(definition.place.offset, (0, 0, 0))
        words = self.text[body:end] if at else list(definition.value or ())
        macro = MacroDecl(definition.name, at, place=definition.place, replacement=words, body_at=body)
        macro.run, macro.first, macro.stop = self, at, end
        if at and self.text[at + 1] == "(":
            named = (n for n in range(at + 2, body - 2) if self.text[n] != ",")
            macro.parameters = [VarDecl(self.text[n], n) for n in named]
            for parameter in macro.parameters:
                parameter.run, parameter.parent = self, macro
                parameter.first, parameter.stop = parameter.at, parameter.at + 1
        return macro

    def macro_at(self, at: int) -> MacroDecl | None:
        number = bisect_right(self._macro_names, at) - 1
        name = self._macro_names[number] if number >= 0 else 0
        return next((macro for macro in self.macros(self.text[name]) if macro.first <= at < macro.stop), None)

    def _parsed(self, macro: MacroDecl) -> MacroDecl:
        if not macro.parts:
            macro.parts = [parse_replacement(self, macro.body_at, macro.stop)]
            macro.parts[0].parent = macro
        return macro

    def macros_with(self, words: Set[str]) -> Iterator[str]:
        for at in self.find_any(words):
            if at >= self.code.code_end and (macro := self.macro_at(at)) and at >= macro.body_at:
                yield macro.name


def _nodes_written_in(part: Node, words: Container[str]) -> Iterator[Node]:
    run = part.run
    find = run.node_at if isinstance(run, CppFile) else part.node_at
    first = part.body.first if isinstance(part, FunctionDecl) and part.body else part.first
    return filter(None, map(find, run.positions(words, first, part.stop)))


@remembered(list[Identifier]())
def _macro_uses(part: Node) -> list[Identifier]:
    found = _nodes_written_in(part, part.file.program.defined.lists)
    return [node for node in found if isinstance(node, Identifier)]
