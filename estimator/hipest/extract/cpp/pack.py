"""Packs a file's tokens for the checks, with indexes that spare them a search of every file."""

from itertools import chain

from hipest.cpp.syntax.keywords import CLASS_KEYS
from hipest.cpp.syntax.tokens import OPENING, PADDING, string_content
from hipest.extract.cpp.code import Code
from hipest.model.packed import SEPARATOR, PackedCode, pack

_AFTER_NAME = frozenset([*"=;,[({:)}<", "final", "__attribute__"])
_BEFORE_NAME = frozenset([*"*&>,}{)]~", "&&", ">>", "::"])
_TRANSPARENT = frozenset(["namespace", "enum", "extern"])


def pack_code(code: Code) -> PackedCode:
    named = {literal for literal in code.literals if code.rules.any_string.search(string_content(literal))}
    return PackedCode(
        words=SEPARATOR.join(code.words),
        declared=SEPARATOR.join(_declared_names(code)),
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


def _declared_names(code: Code) -> list[str]:
    """Each name that stands as a declared one would. This tells a look-up which files to parse."""
    text, at, stop, found = code.text, PADDING, code.code_end, list[str]()
    while at < stop:
        word = text[at]
        if word in OPENING:
            is_entered = _is_transparent(text, at) if word == "{" else text[at + 1] == "*"
            at = at + 1 if is_entered else code.skip(at)
            continue
        if word == "operator" or (
            text[at + 1] in _AFTER_NAME
            and word.isidentifier()
            and (text[at - 1] in _BEFORE_NAME or text[at - 1].isidentifier())
        ):
            found.append(word)
        at += 1
    return list(dict.fromkeys(found))


def _is_transparent(text: list[str], at: int) -> bool:
    """Whether what the braces declare is seen outside them."""
    at -= 1
    if text[at] in ("union", "struct"):
        return True
    while text[at] not in _TRANSPARENT and (
        text[at].isidentifier() or text[at] in ("::", ":", '"C"', '"C++"')
    ):
        at -= 1
    return text[at] in _TRANSPARENT and not (text[at] == "enum" and text[at + 1] in CLASS_KEYS)
