"""The outcome of a test in a build file, in three values, with what would change it."""

from collections.abc import Iterable
from typing import NamedTuple

Flip = tuple[str, str]
"""A switch and a value for it."""


class Truth(NamedTuple):
    value: bool | None
    flips: tuple[Flip, ...] = ()

    def negated(self) -> "Truth":
        return self if self.value is None else Truth(not self.value, self.flips)


UNDECIDED = Truth(None)


def any_of(operands: Iterable[Truth]) -> Truth:
    operands = list(operands)
    deciding = [operand for operand in operands if operand.value]
    if not deciding and any(operand.value is None for operand in operands):
        return UNDECIDED
    return Truth(bool(deciding), tuple(flip for operand in deciding or operands for flip in operand.flips))


def all_of(operands: Iterable[Truth]) -> Truth:
    return any_of(operand.negated() for operand in operands).negated()
