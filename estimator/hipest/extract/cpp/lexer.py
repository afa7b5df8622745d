"""libclang's lexer over a whole file, every `#if` branch included.

The preprocessor never sees the text, so nothing in it can make libclang open another file or recurse.
"""

import ctypes
import os
import re
import sys
from array import array
from functools import cache
from typing import Any, NamedTuple

from clang import cindex

_NAME = "input.cpp"
_SINGLE_FILE = 0x400
# No target has fewer built-ins to set up than this one.
_FLAGS = [
    "-xc++",
    "-std=c++17",
    "--target=spir64",
    "-undef",
    "-nostdinc",
    "-fno-builtin",
    "-w",
    "-ferror-limit=0",
]
_WORDS_PER_TOKEN = ctypes.sizeof(cindex.Token) // 4
_COMMENT = cindex.TokenKind.COMMENT.value
_LOW_BYTE = 0 if sys.byteorder == "little" else 3
# Tables of numbers hold no site, and would cost 200 bytes of memory for each token.
_NUMBERS = rb"[-+,\s]++|\d[\w.]*+"
_ROW = rb"\{(?:%b|\{(?:%b)*+\})*+\}" % (_NUMBERS, _NUMBERS)
_NUMBER_TABLE = re.compile(rb",(?=\s*+[-+,\d{])(?:%b|%b){100,}+" % (_NUMBERS, _ROW))
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
# The parser sees one skipped raw string that never ends, and the lexer is started inside that string.
_OPENING = f'#if 0\nR"{os.urandom(8).hex()}('.encode()


class Lexed(NamedTuple):
    text: list[str]
    start: "array[int]"
    comments: list[tuple[int, str]]


@cache
def _unit() -> Any:
    os.environ["LIBCLANG_NOTHREADS"] = "1"  # or libclang starts a thread for each file
    return cindex.Index.create().parse(_NAME, _FLAGS, [(_NAME, b"")], _SINGLE_FILE)


def _token_words(content: bytes) -> tuple["array[int]", int]:
    """The CXToken array as 32-bit words (kind, location, length), and the location of the first byte.

    Token objects are six times slower.
    """
    unit = _unit()
    unit.reparse([(_NAME, _OPENING + content)])
    first, last = (
        cindex.SourceLocation.from_offset(unit, unit.get_file(_NAME), len(_OPENING) + offset)
        for offset in (0, len(content))
    )
    tokens, count = ctypes.POINTER(cindex.Token)(), ctypes.c_uint()
    extent = cindex.SourceRange.from_locations(first, last)
    cindex.conf.lib.clang_tokenize(unit, extent, ctypes.byref(tokens), ctypes.byref(count))
    data = ctypes.string_at(tokens, count.value * ctypes.sizeof(cindex.Token))
    cindex.conf.lib.clang_disposeTokens(unit, tokens, count)
    return array("I", data), first.int_data


def lex(text: str) -> Lexed:
    # libclang counts bytes. One stand-in byte for each other character makes its offsets ours.
    plain = text if text.isascii() else re.sub(r"[^\0-\x7f]", lambda m: " " if m[0].isspace() else "_", text)
    content = _NUMBER_TABLE.sub(lambda table: b"," + table[0][1:].translate(_BLANK), plain.encode())
    words, base = _token_words(content)

    places, lengths = _minus(words[1::_WORDS_PER_TOKEN], base), words[2::_WORDS_PER_TOKEN]
    kinds = words[0::_WORDS_PER_TOKEN].tobytes()[_LOW_BYTE::4]
    starts, sizes, comments, first = array("I"), array("I"), [], 0
    while (number := kinds.find(_COMMENT, first)) >= 0:
        comments.append((at := places[number], text[at : at + lengths[number]]))
        starts += places[first:number]
        sizes += lengths[first:number]
        first = number + 1
    starts += places[first:]
    sizes += lengths[first:]
    tokens = [
        text[at] if size == 1 else text[at : at + size]  # most are one character, and a slice is slow
        for at, size in zip(starts, sizes, strict=True)
    ]
    return Lexed(tokens, starts, comments)


def _minus(numbers: "array[int]", amount: int) -> "array[int]":
    """None is less than `amount`, so one subtraction of long integers does for all."""
    whole, amounts = (
        int.from_bytes(each, sys.byteorder) for each in (numbers, array("I", [amount]) * len(numbers))
    )
    return array("I", (whole - amounts).to_bytes(len(numbers) * numbers.itemsize, sys.byteorder))
