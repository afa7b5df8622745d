"""Packs a file's tokens for the checks, with indexes that spare them a search of every file."""

from itertools import chain

from hipest.cpp.syntax.outline import declared_names
from hipest.cpp.syntax.strings import content
from hipest.cpp.syntax.tokens import PADDING
from hipest.extract.cpp.code import Code
from hipest.model.packed import SEPARATOR, PackedCode, pack


def pack_code(code: Code) -> PackedCode:
    named = {literal for literal in code.literals if code.rules.any_string.search(content(literal))}
    return PackedCode(
        words=SEPARATOR.join(code.words),
        declared=SEPARATOR.join(declared_names(code, PADDING, code.code_end)),
        defined=SEPARATOR.join({definition.name: 0 for definition in code.layout.definitions}),
        tokens=code.characters,
        offsets=pack(code.start),
        partners=pack(code.partner),
        heads=pack(code.heads),
        closes=pack(code.closes),
        macros=pack(chain.from_iterable(code.macros)),
        chevrons=pack(code.chevrons),
        strings=pack(code.find_any(named)),
        unrolls=tuple(code.layout.unrolls),
        borders=pack(code.borders),
        owners=pack(code.owners),
        code_end=code.code_end,
        lines=code.source.packed,
    )
