"""A file's lines as the scan's own reader of `#if` sees them."""

import posixpath
from collections import defaultdict
from itertools import chain

from hipest.extract.cpp.directives import read_layout
from hipest.extract.cpp.lexer import lex
from hipest.extract.cpp.source import Source


class SourceLines:
    def __init__(self, text: str) -> None:
        self._source = source = Source.of_file(text)
        self._lexed = lexed = lex(source.text)
        self._layout = read_layout(source, lexed, set)

    def code(self) -> dict[int, list[str]]:
        """The tokens of each line that the scan reads: not of comments, strings or `#if 0`."""
        layout, lexed = self._layout, self._lexed
        runs = [*(run for run, _, _ in layout.code), *layout.conditions]
        lines: dict[int, list[str]] = defaultdict(list)
        for at in chain(*runs, *(range(macro.name, macro.end) for macro in layout.macros)):
            token = lexed.text[at]
            lines[self._source.line(lexed.start[at])].append('""' if token.endswith('"') else token)
        return lines | {i.place.line: [posixpath.normpath(i.path)] for i in layout.includes}

    def always_compiled(self) -> set[int]:
        """The lines outside every `#if` and every macro."""
        runs = (run for run, branch, _ in self._layout.code if branch == 0)
        lines = {self._source.line(self._lexed.start[at]) for at in chain(*runs)}
        return lines | {i.place.line for i in self._layout.includes if i.place.branch == 0}

    def text_under(self, line: int) -> str:
        """The tokens of the arm whose condition is on this line, and of the arms within it."""
        layout, arms = self._layout, set[int]()
        for number, branch in enumerate(layout.branches[1:], 1):
            if branch.place.line == line or branch.parent in arms:
                arms.add(number)
        tokens = zip(self._lexed.text, self._lexed.start, strict=True)
        return " ".join(token for token, start in tokens if layout.branch_at(start) in arms)
