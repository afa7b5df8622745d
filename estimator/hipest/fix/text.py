"""A stored file as text: changed with every other byte kept, and with added lines hidden from `__LINE__`."""

import codecs
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Set
from typing import NamedTuple

from hipest.extract.cpp.lexer import lex

_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
LINE_END = re.compile(r"\r\n|\n|\r")


class Change(NamedTuple):
    start: int
    stop: int
    new: str


def line_end(text: str) -> str:
    first = LINE_END.search(text)
    return first[0] if first else "\n"


class StoredText:
    """Edits are ASCII, so in any encoding that extends ASCII each byte can stand for itself."""

    def __init__(self, data: bytes) -> None:
        self._mark = next((mark for mark in (*_WIDE, codecs.BOM_UTF8) if data.startswith(mark)), b"")
        self._data, self._codec = data, _WIDE.get(self._mark, "latin-1")
        self.text = data[len(self._mark) :].decode(self._codec, "surrogatepass")
        self.newline = line_end(self.text)
        self._starts = [0, *(end.end() for end in LINE_END.finditer(self.text))]
        self.lines = LINE_END.split(self.text)

    def offset(self, byte: int) -> int:
        if self._codec == "latin-1":
            return byte - len(self._mark)
        return len(self._data[len(self._mark) : byte].decode(self._codec, "surrogatepass"))

    def start(self, line: int) -> int:
        return self._starts[line - 1] if line <= len(self._starts) else len(self.text)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def insertion(self, line: int, lines: str) -> Change:
        return self.inserted(self.start(line), lines)

    def inserted(self, offset: int, text: str) -> Change:
        return Change(offset, offset, text.replace("\n", self.newline))

    def changed(self, changes: list[Change]) -> bytes:
        text = self.with_changes(changes, range(len(self.text)))
        return self._mark + text.encode(self._codec, "surrogatepass")

    def with_changes(self, changes: list[Change], extent: range) -> str:
        """Insertions at one place keep their order. Of changes that overlap, the first is made."""
        pieces, done = [], extent.start
        for start, stop, new in sorted(dict.fromkeys(changes), key=lambda change: change[:2]):
            if start >= done:
                pieces += [self.text[done:start], new]
                done = stop
        return "".join([*pieces, self.text[done : extent.stop]])


_STATEMENT_END = re.compile(r"\s*;(?:[ \t]*(?://[^\r\n\\]*)?(?:\r\n|\n|\r))?")
_GUARD = re.compile(r"# (?:ifndef|if ! defined)(?: \()? (\w+)(?: \))? # define \1\b")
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
        self._numbered = [
            (0, 1),
            *((n, int(match["line"])) for n, match in self._directives if match["line"]),
        ]

    def top(self) -> int:
        """The first line below the opening comments and the include guard."""
        tokens, starts, file = self._lexed.text, self._lexed.start, self._file
        if tokens[:3] == ["#", "pragma", "once"]:
            return self._after(file.line_of(starts[2]))
        first = file.line_of(starts[0])
        if self._has_guard():
            return self._after(file.line_of(starts[tokens.index("define") + 1]))
        return 1 if self._is_in_comment(first) else first

    def bottom(self) -> int:
        """The `#endif` of the include guard, or else the line past the end."""
        return self._last if self._has_guard() else len(self._file.lines) + 1

    def _has_guard(self) -> bool:
        tokens, first = self._lexed.text, self._file.line_of(self._lexed.start[0])
        is_guard = bool(_GUARD.match(" ".join(tokens[:11])))
        return is_guard and [*self._ways_out([first + 1])][:1] == [self._last]

    def macro_around(self, offset: int) -> range | None:
        """The whole lines of the `#define` that a token is in."""
        file, lexed = self._file, self._lexed
        first = line = file.line_of(offset)
        while self._is_continued(first):
            first -= 1
        is_macro = lexed.text[bisect_left(lexed.start, file.start(first))] == "#"
        return range(file.start(first), file.start(self._after(line))) if is_macro else None

    def statement(self, start: int, stop: int) -> range:
        """With the spaces before it and its `;`, and the rest of the line if that holds no more code."""
        file = self._file
        before = file.text[file.start(file.line_of(start)) : start]
        end = _STATEMENT_END.match(file.text, stop)
        return range(start - len(before) + len(before.rstrip()), end.end() if end else stop)

    def starts_line(self, offset: int) -> bool:
        line = self._file.line_of(offset)
        return self._file.start(line) == offset and not self._is_continued(line)

    def number(self, line: int) -> int:
        """What `__LINE__` is there."""
        at, following = self._numbered[bisect_right(self._numbered, (line,)) - 1]
        return following + line - at - 1

    def renumbering(self, added_before: Set[int], added_within: Set[int]) -> list[Change]:
        ways_out = self._ways_out(sorted(added_before | added_within))
        lines = {*added_before, *map(self._after, ways_out)} - {line for line, _ in self._numbered}
        return [
            self._file.insertion(n, f"#line {self.number(n)}\n") for n in sorted(lines) if n <= self._last
        ]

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
        while line < len(self._file.lines) and self._is_continued(line + 1):
            line += 1
        return line + 1

    def _is_continued(self, line: int) -> bool:
        """Whether it belongs to the line before it."""
        return line > 1 and (self._is_in_comment(line) or self._file.lines[line - 2].rstrip().endswith("\\"))

    def _is_in_comment(self, line: int) -> bool:
        start = self._file.start(line)
        before = bisect_left(self._comments, (start,)) - 1
        return before >= 0 and self._comments[before][1] > start
