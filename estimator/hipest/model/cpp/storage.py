"""The way back from a line and column of decoded text to a byte of the file as it is stored."""

import re
from bisect import bisect_right
from itertools import accumulate

from msgspec import Struct

_IRREGULAR = re.compile(r"\r\n|[^\0-\x7f]+")


class Storage(Struct, frozen=True, array_like=True, gc=False):
    """Character `n` lies at byte `n * width`, plus the extra bytes of all that comes before it."""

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
