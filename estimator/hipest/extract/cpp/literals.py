"""Code that is written in string literals."""

import re
from collections.abc import Iterator

from hipest.cpp.syntax.tokens import RAW_STRING, string_content
from hipest.extract.cpp.code import Code
from hipest.extract.cpp.source import Source

_PIECE = re.compile(r"[^\\]+|\\.")


def runs(code: Code) -> Iterator[range]:
    """Each group of adjacent literals, which the compiler joins into one."""
    strings, first = code.find_any(code.literals), 0
    for number, at in enumerate(strings, 1):
        if number == len(strings) or strings[number] != at + 1:
            yield range(strings[first], at + 1)
            first = number


def as_source(code: Code, run: range) -> Source:
    """The joined text of the literals, with each piece tied to the line that it is written on."""
    pieces: list[str] = []
    places: list[tuple[int, int]] = []
    for at in run:
        literal = code.text[at]
        raw = RAW_STRING.fullmatch(literal)
        first = raw.start(2) if raw else literal.find('"') + 1
        offset = code.start[at] + first
        lines = re.findall(r".*\n|.+", raw[2]) if raw else _PIECE.findall(literal, first, len(literal) - 1)
        for piece in lines:
            pieces.append(piece if raw else string_content(f'"{piece}"'))
            places.append(code.source.locate(offset))
            offset += len(piece)
    pieces[-1] += "\n"
    numbers, columns = zip(*places, strict=True)
    return Source.of_pieces(pieces, numbers, columns, code.source.lines, code.source.storage)
