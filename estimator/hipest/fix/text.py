"""A stored file as text: changed with every other byte kept, and with added lines hidden from `__LINE__`."""

import codecs
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hipest.extract.cpp.lexer import lex

_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE_END = re.compile(r"\r\n|\n|\r")


class Change(NamedTuple):
    start: int
    stop: int
    new: str


def line_end(text: str) -> str:
    first = _LINE_END.search(text)
    return first[0] if first else "\n"


class StoredText:
    """Edits are ASCII, so in any encoding that extends ASCII each byte can stand for itself."""

    def __init__(self, data: bytes) -> None:
        self._mark = next((mark for mark in (*_WIDE, codecs.BOM_UTF8) if data.startswith(mark)), b"")
        self._data, self._codec = data, _WIDE.get(self._mark, "latin-1")
        self.text = data[len(self._mark) :].decode(self._codec, "surrogatepass")
        self.newline = line_end(self.text)
        self._starts = [0, *(end.end() for end in _LINE_END.finditer(self.text))]
        self.lines = _LINE_END.split(self.text)

    def offset(self, byte: int) -> int:
        if self._codec == "latin-1":
            return byte - len(self._mark)
        return len(self._data[len(self._mark) : byte].decode(self._codec, "surrogatepass"))

    def start(self, line: int) -> int:
        return self._starts[line - 1] if line <= len(self._starts) else len(self.text)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def insertion(self, line: int, lines: str) -> Change:
        return Change(self.start(line), self.start(line), lines.replace("\n", self.newline))

    def changed(self, changes: list[Change]) -> bytes:
        """Insertions at one place keep their order. Of changes that overlap, the first is made."""
        pieces, done = [], 0
        for start, stop, new in sorted(dict.fromkeys(changes), key=lambda change: change[:2]):
            if start >= done:
                pieces += [self.text[done:start], new]
                done = stop
        return self._mark + "".join([*pieces, self.text[done:]]).encode(self._codec, "surrogatepass")


_DIRECTIVE = re.compile(r"#\s*(?:(?P<opens>if)|(?P<closes>endif)|(?P<next>el)|(?:line\s+)?(?P<line>\d+))")


class FileLayout:
    def __init__(self, file: StoredText) -> None:
        self._file, self._lexed = file, lex(file.text)
        self._comments = [(start, start + len(text)) for start, text in self._lexed.comments]
        self._last = file.line_of(self._lexed.start[-1]) if self._lexed.start else 0
        self._directives = [
            (line, match)
            for token, start in zip(self._lexed.text, self._lexed.start, strict=True)
            if token == "#"
            and not file.text[file.start(line := file.line_of(start)) : start].strip()
            and (match := _DIRECTIVE.match(file.text, start))
        ]

    def top(self) -> int:
        """The first line below the opening comments and the include guard."""
        tokens, starts, file = self._lexed.text, self._lexed.start, self._file
        if tokens[:3] == ["#", "pragma", "once"]:
            return self._after(file.line_of(starts[2]))
        first = file.line_of(starts[0])
        is_guard = tokens[:6] == ["#", "ifndef", *tokens[2:3], "#", "define", *tokens[2:3]]
        if is_guard and [*self._ways_out([first + 1])][:1] == [self._last]:
            return self._after(file.line_of(starts[5]))
        return 1 if self._is_in_comment(first) else first

    def renumbering(self, added_before: Iterable[int]) -> list[Change]:
        """For lines added just before each of these."""
        numbered = [
            (0, 1),
            *((line, int(match["line"])) for line, match in self._directives if match["line"]),
        ]

        def number(line: int) -> int:
            at, following = numbered[bisect_right(numbered, (line,)) - 1]
            return following + line - at - 1

        added = sorted(added_before)
        lines = {*added, *map(self._after, self._ways_out(added))} - {line for line, _ in numbered}
        return [self._file.insertion(n, f"#line {number(n)}\n") for n in sorted(lines) if n <= self._last]

    def _ways_out(self, added: list[int]) -> Iterator[int]:
        """The later arms and ends of each `#if` around these lines: a skipped `#line` has no effect."""
        opened: list[int] = []
        for line, match in self._directives:
            if match["opens"]:
                opened.append(line)
            elif opened and not match["line"]:
                if bisect_right(added, line) > bisect_right(added, opened[-1]):
                    yield line
                if match["closes"]:
                    opened.pop()

    def _after(self, line: int) -> int:
        """The first line that is not part of the directive."""
        lines = self._file.lines
        while line < len(lines) and (
            self._is_in_comment(line + 1) or lines[line - 1].rstrip().endswith("\\")
        ):
            line += 1
        return line + 1

    def _is_in_comment(self, line: int) -> bool:
        start = self._file.start(line)
        before = bisect_left(self._comments, (start,)) - 1
        return before >= 0 and self._comments[before][1] > start
