"""libclang's lexer over a whole file, every `#if` branch included."""

import ctypes
import hashlib
import re
import zlib
from functools import cache
from typing import Any, NamedTuple

from clang import cindex

_SINGLE_FILE = 0x400
_FLAGS = ["-xc++", "-std=c++17", "-undef", "-nostdinc", "-w", "-ferror-limit=0", "-fno-spell-checking"]
_COMMENT, _LITERAL = 4, 3
_WORDS_PER_TOKEN = ctypes.sizeof(cindex.Token) // 4


class Lexed(NamedTuple):
    text: list[str]
    start: list[int]
    strings: set[int]
    """The offsets at which string literals start."""
    comments: list[tuple[int, str]]


def checksum(tokens: list[str]) -> int:
    return zlib.crc32("".join(tokens).encode())


@cache
def _index() -> Any:
    return cindex.Index.create()


def parse(content: bytes) -> Any:
    """A translation unit of `content` alone, with no include followed."""
    return _index().parse("input.cpp", _FLAGS, [("input.cpp", content)], _SINGLE_FILE)


def lex(text: str) -> Lexed:
    # libclang counts bytes. One stand-in byte for each other character makes its offsets ours.
    plain = text if text.isascii() else re.sub(r"[^\0-\x7f]", lambda m: " " if m[0].isspace() else "_", text)
    content = plain.encode()
    # The parser sees one skipped raw string that never ends, so nothing in the file can make it open
    # another file or recurse. The lexer is then started inside that string.
    opening = f'#if 0\nR"{hashlib.sha256(content).hexdigest()[:16]}('.encode()
    unit = parse(opening + content)
    file = unit.get_file("input.cpp")
    first = cindex.SourceLocation.from_offset(unit, file, len(opening))
    last = cindex.SourceLocation.from_offset(unit, file, len(opening) + len(content))
    words = _token_words(unit, cindex.SourceRange.from_locations(first, last))

    base = first.int_data
    kinds, places, lengths = (words[field::_WORDS_PER_TOKEN].tolist() for field in range(3))
    lexed = Lexed([], [], set(), [])
    add_text, add_start = lexed.text.append, lexed.start.append
    for kind, place, length in zip(kinds, places, lengths, strict=True):
        start = place - base
        token = text[start : start + length]
        if kind == _COMMENT:
            lexed.comments.append((start, token))
            continue
        if kind == _LITERAL and token[-1] == '"':
            lexed.strings.add(start)
        add_text(token)
        add_start(start)
    return lexed


def _token_words(unit: Any, extent: Any) -> memoryview:
    """The CXToken array as 32-bit words: kind, location, length. Token objects are six times slower."""
    array, count = ctypes.POINTER(cindex.Token)(), ctypes.c_uint()
    cindex.conf.lib.clang_tokenize(unit, extent, ctypes.byref(array), ctypes.byref(count))
    data = ctypes.string_at(array, count.value * ctypes.sizeof(cindex.Token))
    cindex.conf.lib.clang_disposeTokens(unit, array, count)
    return memoryview(data).cast("I")
