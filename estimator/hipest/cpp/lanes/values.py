"""A value in all the threads of a block at once.

A number that the source does not fix is a hash of how it was made, so that equal hashes are equal terms.
Hashes add and multiply modulo a prime, so the order of a sum makes no difference.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import repeat, starmap
from operator import mod, or_
from typing import NamedTuple

from hipest.cpp.semantics.type import Type
from hipest.cpp.syntax.nodes import Node
from hipest.util.expression import BINARY

# The bits of an origin. After the flags comes one for each warp operation, and then one for each thread.
OPAQUE = 1
"""The number is a hash."""
OF_BLOCK = 2
"""The number holds for the first block only."""
EXCHANGED = 4
"""It came through a shuffle or a reduction."""
VOTED = 8
"""It came through a vote, and not only by a branch on one."""
UNDEFINED = 16
"""It came from an idle lane, past a shuffle's width or an array's end, or unwritten shared memory."""
ROUGH = 32
"""It came through a warp operation that was not followed lane by lane."""
BLURRED = 64
"""It came out of a thread's own array or object, or out of a library."""
LOADED = 128
"""It came from global memory."""
ORDERED = 256
"""Threads' values met in it otherwise than by a sum, so that another order of them gives another hash."""
FIRST_CALL, FIRST_THREAD = 9, 64

PRIME = 2**61 - 1

Column = Sequence[int]
"""An entry for each thread, or one for all."""


class Value(NamedTuple):
    """A condition's numbers are 1, 0, or a hash where the data decide."""

    numbers: Column
    origins: Column = (0,)
    region: Node | None = None
    """For a pointer, the variable that its numbers are offsets into. For a lambda, its code."""
    is_vote: bool = False
    """Each half of a number is a hash of one warp's votes, so shifts and masks work on it as on bits."""

    @property
    def origin(self) -> int:
        return reduce(or_, self.origins)

    @property
    def is_known(self) -> bool:
        return not self.origin & OPAQUE

    def made_with(self, other: "Value") -> "Value":
        return self._replace(origins=_origins([self, other]))

    def marked(self, bits: int, *, without: int = 0) -> "Value":
        return self._replace(origins=[origin & ~without | bits for origin in self.origins])


NO, YES = Value((0,)), Value((1,))


def spread(entries: Column, size: int) -> Column:
    return entries if len(entries) == size else [entries[0]] * size


def rows(*columns: Column) -> Iterator[tuple[int, ...]]:
    size = max(map(len, columns))
    return zip(*(spread(each, size) for each in columns), strict=True)


def column(entries: Iterable[int]) -> Column:
    found = tuple(entries)
    return found[:1] if found.count(found[0]) == len(found) else found


def _origins(values: Iterable[Value], shared: int = 0) -> Column:
    varying = []
    for value in values:
        if len(value.origins) == 1:
            shared |= value.origins[0]
        else:
            varying.append(value.origins)
    found: Column = (shared,)
    for origins in varying:
        found = list(map(or_, spread(found, len(origins)), origins))
    return found


def term(name: str, *operands: Value) -> Value:
    """An opaque function of some values."""
    hashes = map(hash, rows((zlib.crc32(name.encode()),), *(each.numbers for each in operands)))
    return Value(column(map(mod, hashes, repeat(PRIME))), _origins(operands, _opaque(operands)))


def _opaque(operands: Iterable[Value]) -> int:
    """The flags of a hash of these values."""
    return OPAQUE | (ORDERED if any(max(each.origins) >> FIRST_THREAD for each in operands) else 0)


def calculated(name: str, function: Callable[..., int], *operands: Value) -> Value:
    """Worked out in the threads that know the operands, and a term in the others."""
    origins = _origins(operands)
    opaque = [origin & OPAQUE for origin in origins]
    if all(opaque):
        return term(name, *operands)
    columns = [each.numbers for each in operands]
    try:
        if not any(opaque):
            return Value(column(starmap(function, rows(*columns))), origins)
        mixed = rows(opaque, term(name, *operands).numbers, *columns)
        return Value(column(key if is_opaque else function(*row) for is_opaque, key, *row in mixed), origins)
    except (ArithmeticError, ValueError):
        return term(name, *operands)


def combined(sign: str, left: Value, right: Value) -> Value:
    if sign not in BINARY:
        return term(sign, left, right)
    if sign == "+" and right.origin & UNDEFINED:  # an idle lane gives 0, which does a sum no harm
        right = right._replace(origins=column(o if n else o & ~UNDEFINED for n, o in rows(*right[:2])))
    is_bitwise = sign in ("&", "|", "^") or (sign == ">>" and right.is_known and min(right.numbers) >= 0)
    is_vote = is_bitwise and (left.is_vote or right.is_vote)
    if not is_vote and sign not in ("+", "-", "*"):
        return calculated(sign, BINARY[sign][1], left, right)
    size, origins = max(len(left.numbers), len(right.numbers)), _origins([left, right])
    numbers = list(map(BINARY[sign][1], spread(left.numbers, size), spread(right.numbers, size)))
    if not is_vote and (min(numbers) < 0 or max(numbers) >= PRIME):
        numbers = [
            n % PRIME if origin & OPAQUE else n % 2**64 if n > 0 else n
            for n, origin in rows(numbers, origins)
        ]
    return Value(column(numbers), origins, is_vote=is_vote)


def moved(pointer: Value, count: Value, size: int = 1) -> Value:
    return combined("+", pointer, combined("*", count, Value((size,))))._replace(region=pointer.region)


def converted(value: Value, to: Type) -> Value:
    if to.name == "bool" and not to.is_pointer:
        return truth(value)
    if not to.is_integer or (value.origins[0] & OPAQUE and len(value.origins) == 1 and not value.is_vote):
        return value
    if all(to.wrapped(number) == number for number in (min(value.numbers), max(value.numbers))):
        return value
    numbers = (
        number if origin & OPAQUE and not value.is_vote else to.wrapped(number)
        for number, origin in rows(value.numbers, value.origins)
    )
    return value._replace(numbers=column(numbers))


def truth(value: Value) -> Value:
    return calculated("bool", bool, value)


def negated(test: Value) -> Value:
    return Value([1 - number if number in (0, 1) else -number for number in test.numbers], test.origins)


def both(first: Value, second: Value) -> Value:
    if second.numbers == YES.numbers:
        return first
    return chosen(first, second, NO)


def chosen(test: Value, yes: Value, no: Value) -> Value:
    if len(test.numbers) == 1 and test.numbers[0] in (0, 1):
        return yes if test.numbers[0] else no
    numbers = [
        a if t == 1 or a == b else b if t == 0 else t if a == 1 and b == 0 else hash((t, a, b)) % PRIME
        for t, a, b in rows(test.numbers, yes.numbers, no.numbers)
    ]
    opaque = _opaque([test, yes, no])
    origins = [
        of_a if t == 1 else of_b if t == 0 else of_a | of_b | (0 if a == b else of_test | opaque)
        for t, a, b, of_test, of_a, of_b in rows(
            test.numbers, yes.numbers, no.numbers, test.origins, yes.origins, no.origins
        )
    ]
    return Value(column(numbers), column(origins), yes.region or no.region, yes.is_vote or no.is_vote)
