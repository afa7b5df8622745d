"""One file's packed tokens, unpacked and searched on demand."""

from __future__ import annotations

import re
from collections.abc import Set
from functools import cached_property
from typing import TYPE_CHECKING

from hipest.cpp.syntax.tokens import FileTokens
from hipest.model.facts import Space
from hipest.model.packed import SEPARATOR, Lines, alphabet, spelt, unpack
from hipest.model.project import State, Unit

if TYPE_CHECKING:
    from hipest.cpp.program import Program

_LOOKED_AHEAD = 3


class UnpackedFile(FileTokens):
    def __init__(self, program: Program, unit: Unit) -> None:
        super().__init__()
        assert unit.facts.code
        self.program, self.unit, self.rules = program, unit, program.rules
        self.code = code = unit.facts.code
        self.start, self.heads, self.closes = unpack(code.offsets), unpack(code.heads), unpack(code.closes)
        self.borders, self.owners = unpack(code.borders), unpack(code.owners)
        self.characters, self.partner = code.tokens, unpack(code.partners)

    @cached_property
    def words(self) -> dict[str, str]:  # type: ignore[override]
        return dict(zip(self.code.words.split(SEPARATOR), alphabet(), strict=False))

    @cached_property
    def text(self) -> list[str]:  # type: ignore[override]
        return spelt(self.code.tokens, list(self.words))

    @cached_property
    def lines(self) -> Lines:  # type: ignore[override]
        return Lines(self.code.lines)

    def is_same(self, other: object) -> bool:
        return isinstance(other, UnpackedFile) and other.unit is self.unit

    def are_joined(self, first: int, stop: int) -> bool:
        """Whether no space stands between these tokens."""
        return self.start[stop - 1] - self.start[first] == len("".join(self.text[first : stop - 1]))

    def is_live(self, at: int) -> bool:
        """Whether the AMD build may compile a token."""
        return self.unit.state(self.branch(at)) < State.BYPASSED

    def space_at(self, at: int) -> Space | None:
        """Where the function around a token runs, from its written attributes. None outside functions."""
        number = self.body_number(at)
        return self.unit.facts.functions[number].space if number >= 0 else None

    def has(self, words: frozenset[str]) -> bool:
        return self.unit.number in self.program.holders(words)

    def sees(self, words: frozenset[str]) -> bool:
        """Whether the words are in any file that this one may see."""
        return self.program.holders(words).intersect(
            self.program.project.possible.sometimes[self.unit.number]
        )

    def find_any(self, words: Set[str]) -> list[int]:
        return [] if isinstance(words, frozenset) and not self.has(words) else super().find_any(words)

    def stands_before(self, at: int, pattern: re.Pattern[str]) -> bool:
        """Whether the next three tokens, joined by spaces, start with a match."""
        return pattern.match(" ".join(self.text[at + 1 : at + 1 + _LOOKED_AHEAD])) is not None
