"""A file's tokens and lines in the form that is cached. Runs of integers are bytes, which load at no cost."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from operator import itemgetter

from msgspec import Struct

from hipest.model.place import Place, Span

SEPARATOR = "\0"
"""Between words. No text file holds it."""
SNIPPET_WIDTH = 200
_IRREGULAR = re.compile(r"\r\n|[^\0-\x7f]+")
_EARLY = [*map(chr, range(2000))]


def alphabet() -> Iterator[str]:
    """The 1,112,064 characters that UTF-8 has."""
    return chain(_EARLY, map(chr, chain(range(len(_EARLY), 0xD800), range(0xE000, 0x110000))))


def spelt(tokens: str, words: list[str]) -> list[str]:
    """The word that each character stands for."""
    if len(words) > 0xD800:  # the alphabet leaves out the surrogates
        words = words[:0xD800] + [""] * 0x800 + words[0xD800:]
    return list(itemgetter(*unpack(tokens.encode("utf-32"))[1:])(words))


def pack(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def unpack(data: bytes) -> Sequence[int]:
    return memoryview(data).cast("I")


class Storage(Struct, frozen=True, array_like=True, gc=False):
    """The way back from decoded text to the bytes of the file as it is stored.

    Character `n` lies at byte `n * width`, plus the extra bytes of all that comes before it.
    """

    width: int = 1
    after: tuple[int, ...] = (0,)
    """The characters at which `extra` changes."""
    extra: tuple[int, ...] = (0,)

    @classmethod
    def of(cls, data: bytes, encoding: str) -> "Storage":
        if data.isascii() and b"\r" not in data and b"\0" not in data:
            return cls()
        text, mark = data.decode(encoding, "surrogateescape").removeprefix("\ufeff"), len("".encode(encoding))

        def size(part: str) -> int:
            return len(part.encode(encoding, "surrogateescape")) - mark

        width, dropped = size(" "), 0
        after, extra = [0], [len(data) - size(text)]
        for match in _IRREGULAR.finditer(text):
            is_line_end = match[0] == "\r\n"
            dropped += is_line_end
            after.append(match.end() - dropped)
            extra.append(width if is_line_end else size(match[0]) - width * len(match[0]))
        return cls(width, tuple(after), tuple(accumulate(extra)))

    def byte(self, character: int) -> int:
        if len(self.after) == 1:
            return character * self.width + self.extra[0]
        return character * self.width + self.extra[bisect_right(self.after, character) - 1]

    def between(self, first: int, stop: int) -> "Storage":
        """The same for those characters, and smaller."""
        kept = slice(bisect_right(self.after, first) - 1, bisect_right(self.after, stop))
        return Storage(self.width, self.after[kept], self.extra[kept])


class PackedLines(Struct, frozen=True, array_like=True, gc=False):
    """The lines that some code is written on. The lexer read it as a run of pieces."""

    text: str
    first: int
    """The number of the first line."""
    starts: bytes
    """Where each line starts among the file's characters, and where the next would."""
    offsets: bytes
    """Where each piece starts in what the lexer read."""
    numbers: bytes
    """The line of each piece. Like `columns`, empty if the pieces are the file's lines."""
    columns: bytes
    storage: Storage | None

    def snippet(self, line: int) -> str:
        starts, row = unpack(self.starts), line - self.first
        first, stop = starts[row] - starts[0], starts[row + 1] - starts[0]
        return self.text[first : min(stop, first + 5 * SNIPPET_WIDTH)].strip()[:SNIPPET_WIDTH]


class Lines:
    """The way back from an offset in what the lexer read to a line, column and byte of the file."""

    def __init__(self, packed: PackedLines) -> None:
        self.packed = packed
        self._starts, self._offsets = unpack(packed.starts), unpack(packed.offsets or packed.starts)
        self._numbers, self._columns = unpack(packed.numbers), unpack(packed.columns)
        self._is_plain = not packed.offsets and packed.storage == Storage()

    def locate(self, offset: int) -> tuple[int, int]:
        piece = bisect_right(self._offsets, offset) - 1
        within = offset - self._offsets[piece]
        if self._numbers:
            return self._numbers[piece], self._columns[piece] + within
        return piece + 1, within + 1

    def line(self, offset: int) -> int:
        piece = bisect_right(self._offsets, offset)
        return self._numbers[piece - 1] if self._numbers else piece

    def span(self, first: int, last: int, ends: str) -> Span:
        """The bytes that hold the characters from `first` to `last`, which are the two of `ends`."""
        storage = self.packed.storage
        if self._is_plain:
            return first, last + 1
        if storage and not self.packed.offsets:
            return storage.byte(first), storage.byte(last + 1)
        start, end = self._character(first, ends[0]), self._character(last, ends[-1])
        if storage is None or start is None or end is None:
            return None
        return storage.byte(start), storage.byte(end + 1)

    def _character(self, offset: int, expected: str) -> int | None:
        """Its number in the file; None if a string's value has it elsewhere than its spelling."""
        line, column = self.locate(offset)
        character = self._starts[line - self.packed.first] + column - 1
        return character if self.packed.text.startswith(expected, character - self._starts[0]) else None

    def snippet(self, line: int) -> str:
        return self.packed.snippet(line)


class PackedCode(Struct, frozen=True, array_like=True, gc=False):
    """Code comes first, then each macro's definition, then the `#if` conditions."""

    words: str
    """The distinct tokens, after the six brackets."""
    declared: str
    """The names that may be declared outside functions and classes."""
    defined: str
    """The names of the macros."""
    tokens: str
    """Each as one character, so that a search for tokens is a search in a string."""
    offsets: bytes
    partners: bytes
    heads: bytes
    """The first token of each of `Facts.functions`."""
    closes: bytes
    macros: bytes
    """The name, the first token of the body and the end of each macro that is more than a number."""
    chevrons: bytes
    """Where a `<<<` starts, however it is spaced."""
    strings: bytes
    """The literals in which some rule's pattern is found."""
    unrolls: tuple[tuple[Place, str], ...]
    """Each `#pragma unroll`, with the token that follows it."""
    diagnostics: tuple[tuple[Place, str], ...]
    """Each `#pragma clang diagnostic`, or GCC's, with what follows that word."""
    borders: bytes
    """The offsets at which the branch changes."""
    owners: bytes
    code_end: int
    lines: PackedLines
