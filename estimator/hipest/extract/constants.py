"""Named integer constants, which decide whether a mask is narrow or a size too large."""

from collections.abc import Iterator

from hipest.extract.code import COMMA, Code
from hipest.facts import Definition

_LONGEST_VALUE = 24
_NOT_CONSTANT = frozenset([".", "->", "[", "::", "{"])


def find_constants(code: Code) -> Iterator[Definition]:
    text = code.text
    typed = code.where_any(code.like("integer_type") | {"auto", "const", "constexpr"})
    names = [at + 1 for at in typed if text[at + 2] in ("=", "{") and text[at + 1].isidentifier()]
    for at in names:
        if declared := code.declared_type(at):
            yield from _constant(code, at, declared)
    for at in code.where("enum"):
        opening = code.expression_end(at, frozenset("{"))
        if text[opening] == "{" and opening in code.partner:
            for part in code.split(opening + 1, code.partner[opening]):
                if len(part) > 2 and text[part.start + 1] == "=":
                    yield from _constant(code, part.start, ("int",))


def _constant(code: Code, at: int, declared: tuple[str, ...]) -> Iterator[Definition]:
    value = code.words(range(at + 2, code.expression_end(at + 2, COMMA)))
    if not 0 < len(value) <= _LONGEST_VALUE or not _NOT_CONSTANT.isdisjoint(value):
        return
    # A plain variable is taken at its first value, except for the usual start of a counter.
    if "const" in declared or "constexpr" in declared or value not in (("0",), ("1",)):
        yield Definition(code.text[at], value, code.place(at), declared)
