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
_SLATE_BYTES = 2**19
_SLATE_LIFE = 2**25
"""Bytes after which a slate is made anew, since libclang keeps every identifier that it has seen."""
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


class Lexed(NamedTuple):
    text: list[str]
    start: "array[int]"
    comments: list[tuple[int, str]]


def _new_unit(content: bytes) -> Any:
    os.environ["LIBCLANG_NOTHREADS"] = "1"  # or libclang starts a thread for each file
    return cindex.Index.create().parse(_NAME, _FLAGS, [(_NAME, content)], _SINGLE_FILE)


@cache
def _unit() -> Any:
    return _new_unit(b"")


def parse(content: bytes) -> Any:
    """A translation unit of `content` alone, with no include followed. It is valid until the next call."""
    unit = _unit()
    unit.reparse([(_NAME, content)])
    return unit


class _Slate:
    """A blank file in libclang's memory that text after text is written on.

    Setting up a file costs as much as lexing an average one. A text is written at the end, so that a comment
    or string that is never closed stops where the text does.
    """

    def __init__(self, size: int) -> None:
        self.size, self.used = size, 0
        self._unit = _new_unit(b" " * size)
        self._file = self._unit.get_file(_NAME)
        contents = cindex.conf.lib.clang_getFileContents
        contents.argtypes = [cindex.TranslationUnit, cindex.File, ctypes.POINTER(ctypes.c_size_t)]
        contents.restype = ctypes.c_void_p
        self._address = contents(self._unit, self._file, ctypes.byref(held := ctypes.c_size_t()))
        assert self._address and held.value == size
        self._end = cindex.SourceLocation.from_offset(self._unit, self._file, size)

    def tokens(self, content: bytes) -> tuple["array[int]", int]:
        """The CXToken array as 32-bit words (kind, location, length), and the location of the first byte.

        Token objects are six times slower.
        """
        offset, self.used = self.size - len(content), self.used + len(content)
        assert offset >= 0
        ctypes.memmove(self._address + offset, content, len(content))
        first = cindex.SourceLocation.from_offset(self._unit, self._file, offset)
        extent = cindex.SourceRange.from_locations(first, self._end)
        tokens, count = ctypes.POINTER(cindex.Token)(), ctypes.c_uint()
        cindex.conf.lib.clang_tokenize(self._unit, extent, ctypes.byref(tokens), ctypes.byref(count))
        data = ctypes.string_at(tokens, count.value * ctypes.sizeof(cindex.Token))
        cindex.conf.lib.clang_disposeTokens(self._unit, tokens, count)
        return array("I", data), first.int_data


@cache
def _usual_slate() -> _Slate:
    return _Slate(_SLATE_BYTES)


def _slate_for(content: bytes) -> _Slate:
    if len(content) >= _SLATE_BYTES:
        return _Slate(len(content) + 1)
    if _usual_slate().used > _SLATE_LIFE:
        _usual_slate.cache_clear()
    return _usual_slate()


def lex(text: str) -> Lexed:
    # libclang counts bytes. One stand-in byte for each other character makes its offsets ours.
    plain = text if text.isascii() else re.sub(r"[^\0-\x7f]", lambda m: " " if m[0].isspace() else "_", text)
    content = _NUMBER_TABLE.sub(lambda table: b"," + table[0][1:].translate(_BLANK), plain.encode())
    words, base = _slate_for(content).tokens(content)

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
