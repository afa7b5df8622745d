"""A type, and C++'s rules for arithmetic on Linux, where `long` has 64 bits."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from hipest.cpp.syntax.nodes import ClassDecl, Node, TypeParameter
from hipest.util.expression import integer

_SIGNED = {"char": 8, "signed char": 8, "short": 16, "int": 32, "long": 64, "long long": 64}
_UNSIGNED = {
    "bool": 8,
    "unsigned char": 8,
    "unsigned short": 16,
    "unsigned": 32,
    "unsigned long": 64,
    "unsigned long long": 64,
}
_FLOATING = {"float": 32, "double": 64, "long double": 128}
_BITS = _SIGNED | _UNSIGNED | _FLOATING
_RANKS = ["int", "unsigned", "long", "unsigned long", "long long", "unsigned long long", *_FLOATING]
_FLOATING_CONSTANT = re.compile(r"[\d.']+(?:e[-+]?\d+)?([fl]?)")


class Type(Struct, frozen=True):
    """False if unknown. Qualifiers and references are left out."""

    name: str
    """Without aliases and pointers: `unsigned long`, a class of the project's, or a library's name."""
    pointers: int = 0
    bounds: tuple[Node | None, ...] = ()
    """Of an array. `value_of` gives their numbers."""
    aliases: tuple[str, ...] = ()
    """The names that led to it, such as `size_t`."""
    arguments: tuple[Node, ...] = ()
    declaration: ClassDecl | None = None
    is_dependent: bool = False
    parameter: TypeParameter | None = None

    def __bool__(self) -> bool:
        return bool(self.name)

    @property
    def is_pointer(self) -> bool:
        """Or an array."""
        return bool(self.pointers or self.bounds)

    @property
    def bits(self) -> int | None:
        """Of a number."""
        return None if self.is_pointer else _BITS.get(self.name)

    @property
    def is_signed(self) -> bool:
        return self.name in _SIGNED and not self.is_pointer

    @property
    def is_unsigned(self) -> bool:
        return self.name in _UNSIGNED and not self.is_pointer

    @property
    def is_integer(self) -> bool:
        return self.is_signed or self.is_unsigned

    @property
    def is_floating(self) -> bool:
        return self.name in _FLOATING and not self.is_pointer

    def pointer_to(self, levels: int) -> Type:
        return replace(self, pointers=self.pointers + levels, bounds=()) if levels else self

    def pointee(self) -> Type:
        """What a pointer points to, or an array holds."""
        if self.bounds:
            return replace(self, bounds=self.bounds[1:])
        return replace(self, pointers=self.pointers - 1) if self.pointers else UNKNOWN

    def decayed(self) -> Type:
        return self.pointer_to(len(self.bounds))

    def wrapped(self, value: int) -> int:
        """A value after conversion to this type."""
        if self.name == "bool" or not self.is_integer:
            return int(bool(value)) if self.is_integer else value
        count: int = 2 ** _BITS[self.name]
        return value % count - count * (self.is_signed and value % count >= count // 2)


UNKNOWN = Type("")
DEPENDENT = Type("", is_dependent=True)
"""Unknown, because it hangs on a template parameter."""
BOOL = Type("bool")


def built_in(words: list[str]) -> Type:
    """`long unsigned int` is `unsigned long`."""
    rest = sorted((word for word in words if word not in ("int", "signed", "unsigned")), reverse=True)
    sign = (
        ["unsigned"] if "unsigned" in words else ["signed"] if rest == ["char"] and "signed" in words else []
    )
    return UNKNOWN if "auto" in words else Type(" ".join(sign + rest) or "int")


def common(left: Type, right: Type) -> Type:
    """The usual arithmetic conversions."""
    names = []
    for operand in (left, right):
        is_enumeration = operand.declaration and operand.declaration.key == "enum" and not operand.is_pointer
        if is_enumeration and operand.declaration and not operand.declaration.written:
            names.append("int")
        elif operand.bits is None:
            return DEPENDENT if left.is_dependent or right.is_dependent else UNKNOWN
        else:
            names.append(operand.name if operand.bits >= 32 else "int")
    if sorted(names) == ["long long", "unsigned long"]:
        return Type("unsigned long long")
    name = max(names, key=_RANKS.index)
    return left if left.name == name else right if right.name == name else Type(name)


def of_constant(word: str) -> Type:
    if word[-1] in "'\"":
        return Type("char", int(word[-1] == '"'))
    if word in ("true", "false"):
        return BOOL
    lower, value = word.lower(), integer(word)
    if value is None:
        match = _FLOATING_CONSTANT.fullmatch(lower)
        return Type({"f": "float", "l": "long double", "": "double"}[match[1]]) if match else UNKNOWN
    for name in _RANKS[2 * min(lower.count("l"), 2) : 6]:
        is_unsigned = name in _UNSIGNED
        is_allowed = is_unsigned if "u" in lower else not is_unsigned or word[0] == "0"
        if is_allowed and value < 2 ** (_BITS[name] - (not is_unsigned)):
            return Type(name)
    return Type("unsigned long long")
