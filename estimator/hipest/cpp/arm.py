"""The code in one arm of an `#if`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from hipest.cpp.budget import TOKENS_IN_A_STEP
from hipest.cpp.program import CppFile
from hipest.cpp.semantics.meaning import is_type
from hipest.cpp.syntax.nodes import Call, DeclGroup, Identifier, MacroDecl, Member, Node
from hipest.model.facts import Definition, Include

_Directive = TypeVar("_Directive", Definition, Include)


class Arm:
    """With the arms that are nested in it."""

    def __init__(self, file: CppFile, number: int) -> None:
        self.file, self.number = file, number
        self.own = file.unit.facts.branches[number]

    @cached_property
    def branches(self) -> range:
        branches, stop = self.file.unit.facts.branches, self.number + 1
        while stop < len(branches) and branches[stop].parent >= self.number:
            stop += 1
        self.file.budget.spend(stop - self.number)
        return range(self.number, stop)

    @cached_property
    def tokens(self) -> range:
        """Outside directives."""
        rest = range(self.file.token_at(self.own.place), self.file.code.code_end)
        return rest[: bisect_left(rest, True, key=lambda at: self.file.branch(at) not in self.branches)]

    def _own(self, directives: Sequence[_Directive]) -> Sequence[_Directive]:
        """Its part of those of the file, which are in order."""
        first = bisect_left(directives, self.own.place.offset, key=lambda each: each.place.offset)
        stop = bisect_left(directives, True, first, key=lambda each: each.place.branch not in self.branches)
        self.file.budget.spend(stop - first)
        return directives[first:stop]

    @cached_property
    def macros(self) -> list[MacroDecl]:
        definitions = self._own(self.file.unit.facts.definitions)
        return [self.file.macro(each) for each in definitions if each.value is not None]

    @property
    def includes(self) -> bool:
        return bool(self._own(self.file.unit.facts.includes))

    @cached_property
    def words(self) -> list[str]:
        """Its code, and then the body of each macro as a statement."""
        self.file.budget.spend(len(self.tokens) // TOKENS_IN_A_STEP)
        code = self.file.text[self.tokens.start : self.tokens.stop]
        return code + [
            word for macro in self.macros if macro.replacement for word in (*macro.replacement, ";")
        ]

    @cached_property
    def declarations(self) -> list[DeclGroup]:
        """Empty if it holds anything else."""
        found, at = list[DeclGroup](), self.tokens.start
        while at < self.tokens.stop:
            node = self.file.node_at(at)
            group = node if isinstance(node, DeclGroup) else node and node.enclosing(DeclGroup)
            if self.file.text[at] == ";":
                at += 1
            elif isinstance(group, DeclGroup) and group.first >= self.tokens.start and group.stop > at:
                found.append(group)
                at = group.stop
            else:
                return []
        return found

    def nodes(self) -> Iterator[Node | None]:
        """The innermost node of each name and keyword, in its macros too."""
        spans = [self.tokens, *(range(macro.body_at, macro.stop) for macro in self.macros)]
        text = self.file.text
        return (self.file.node_at(at) for span in spans for at in span if text[at].isidentifier())

    @cached_property
    def calls(self) -> list[Call]:
        """Without casts."""
        found = (node.called for node in self.nodes() if isinstance(node, Identifier | Member))
        return [call for call in found if call and not is_type(call.callee)]

    @property
    def is_in_function(self) -> bool:
        """It holds statements of one, and not the whole of it."""
        number = self.file.body_number(self.tokens.start) if self.tokens else -1
        return (
            number >= 0
            and self.tokens.stop <= self.file.closes[number]
            and self.file.heads[number] < self.tokens.start
        )

    def holds(self, node: Node) -> bool:
        return node.run is self.file and self.file.branch(node.first) in self.branches
