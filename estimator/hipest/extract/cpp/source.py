"""Text to be lexed, tied to the lines of the file that it is written on."""

import re
from collections.abc import Sequence
from itertools import accumulate

from hipest.model.packed import Lines, PackedLines, Storage, pack

_CONTINUATION = re.compile(r"\\[ \t]*\n")


class Source(Lines):
    """Line continuations are spliced away, so that in `text` every newline ends a logical line."""

    def __init__(self, text: str, lines: Sequence[str], storage: Storage | None, packed: PackedLines) -> None:
        super().__init__(packed)
        self.text, self.lines, self.storage = text, lines, storage
        self._offsets = list(self._offsets)  # searched for every place, and a list is quicker

    @classmethod
    def of_file(cls, text: str, storage: Storage | None = None) -> "Source":
        lines, written = text.split("\n"), text + "\n"
        starts, spliced, offsets = pack(_starts(lines, 0)), written, b""
        if "\\" in text and _CONTINUATION.search(written, text.index("\\")):
            spliced, offsets = _joined([line + "\n" for line in lines])
        return cls(spliced, lines, storage, PackedLines(written, 1, starts, offsets, b"", b"", storage))

    @classmethod
    def of_pieces(
        cls,
        pieces: Sequence[str],
        numbers: Sequence[int],
        columns: Sequence[int],
        lines: Sequence[str],
        storage: Storage | None,
    ) -> "Source":
        """Each piece starts in `lines` at the number and column of its index."""
        first = min(numbers)
        origin, own = sum(map(len, lines[: first - 1])) + first - 1, lines[first - 1 : max(numbers)]
        starts, (text, offsets) = _starts(own, origin), _joined(pieces)
        near = storage and storage.between(origin, starts[-1])
        packed = PackedLines("\n".join(own), first, pack(starts), offsets, pack(numbers), pack(columns), near)
        return cls(text, lines, storage, packed)


def _starts(lines: Sequence[str], origin: int) -> list[int]:
    return [*accumulate([len(line) + 1 for line in lines], initial=origin)]


def _joined(pieces: Sequence[str]) -> tuple[str, bytes]:
    """Without the continuations, and with the offset at which each piece then starts."""
    pieces = [_CONTINUATION.sub("", piece) if "\\" in piece else piece for piece in pieces]
    return "".join(pieces), pack(accumulate(map(len, pieces[:-1]), initial=0))
