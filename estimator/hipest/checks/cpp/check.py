"""What a check is."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import NamedTuple, TypeVar, cast

from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.syntax.nodes import Node
from hipest.model.place import Place

_Answer = TypeVar("_Answer")


class Hazard(NamedTuple):
    rule: str
    at: Node | Place
    """A node that a macro brings in is reported where it is written."""
    symbol: str
    size: int = 0
    """In bytes, for a rule that holds only above the target's shared memory."""
    bypassed: tuple[int, ...] = ()
    """For a harmless `#if`: the branches that the AMD build can do without."""


Detector = Callable[[CppFile], Iterable[Hazard]]
CHECKS: dict[Detector, tuple[str, ...]] = {}
"""Each detector with the rules that it may name."""


def check(*rules: str) -> Callable[[Detector], Detector]:
    """Registers a detector. One that takes its rules from the rule files names none."""

    def register(detect: Detector) -> Detector:
        CHECKS[detect] = rules
        return detect

    return register


def once(work: Callable[[Program], _Answer]) -> Callable[[Program], _Answer]:
    """For what all files share."""

    @wraps(work)
    def answer(program: Program) -> _Answer:
        if work not in program.shared:
            program.shared[work] = work(program)
        return cast(_Answer, program.shared[work])

    return answer
