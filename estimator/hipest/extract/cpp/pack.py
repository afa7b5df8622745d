"""Packs a file's tokens for the checks, with indexes that spare them a search of every file."""

from itertools import chain
from operator import itemgetter

from hipest.errors import UnreadableError
from hipest.extract.cpp.code import Code
from hipest.model.cpp.outline import declared_names
from hipest.model.cpp.packed import SEPARATOR, PackedCode, alphabet, pack
from hipest.model.cpp.strings import content
from hipest.model.cpp.tokens import PADDING


def pack_code(code: Code) -> PackedCode:
    characters = dict(zip(code.index, alphabet(len(code.index)), strict=False))
    if len(characters) < len(code.index):
        raise UnreadableError(f"it has more than {len(characters):,} distinct tokens")
    is_named = code.rules.any_string.search
    return PackedCode(
        words=SEPARATOR.join(characters),
        declared=SEPARATOR.join(declared_names(code, PADDING, code.code_end)),
        defined=SEPARATOR.join({definition.name: 0 for definition in code.layout.definitions}),
        tokens="".join(itemgetter(*code.text)(characters)),
        offsets=pack(code.start),
        brackets=pack([*code.partner]),
        partners=pack([*code.partner.values()]),
        heads=pack(code.heads),
        closes=pack(code.closes),
        macros=pack(chain.from_iterable(code.macros)),
        chevrons=pack(code.chevrons),
        strings=pack(at for at in code.strings if is_named(content(code.text[at]))),
        unrolls=tuple(code.layout.unrolls),
        borders=pack(code.borders),
        owners=pack(code.owners),
        code_end=code.code_end,
        lines=code.source.packed,
    )
