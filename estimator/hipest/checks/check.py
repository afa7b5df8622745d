"""What a check is, and what the families of checks share."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import NamedTuple, TypeVar

from hipest.cpp.program import CppFile, Program
from hipest.cpp.semantics.type import Type
from hipest.cpp.syntax.nodes import Block, If, Jump, Loop, Node
from hipest.model.place import Place
from hipest.model.project import Unit
from hipest.model.units import Units, union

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
        return program.shared(work, program)

    return answer


def is_gpu_unit(unit: Unit, program: Program) -> bool:
    """By its extension, or by a kernel or launch that no host compiler would take."""
    code, kernels = unit.facts.code, program.holders(program.rules.words["kernel_qualifiers"])
    return bool(code) and (
        unit.extension in program.rules.words["gpu_extensions"]
        or unit.number in kernels
        or bool(code and code.chevrons)
    )


@once
def gpu_sources(program: Program) -> Units:
    """The files that the GPU compiler reads, with their headers. Only there does nvcc's dialect matter."""
    closure, units = program.project.possible.closure, program.project.units
    return union(closure[unit.number] for unit in units if is_gpu_unit(unit, program))


def is_gpu_source(file: CppFile) -> bool:
    return file.unit.number in gpu_sources(file.program)


def may_hold_device_code(file: CppFile) -> bool:
    return file.unit.facts.has_gpu_code or is_gpu_source(file)


def gpu_files(program: Program) -> list[CppFile]:
    return [
        program.file(number) for number in gpu_sources(program) if program.project.units[number].facts.code
    ]


def written_name(kind: Type) -> str:
    return next(iter(kind.aliases), kind.name) or "struct"


def case_label(node: Node | None) -> Node | None:
    """The constant, if the node is a `case`."""
    return node.value if isinstance(node, Jump) and node.keyword == "case" else None


def statement_of(node: Node) -> Node:
    """The statement that it stands in, or the condition. Unlike a line, it outlasts reformatting."""
    while node.parent and not isinstance(node.parent, Block | If | Loop):
        node = node.parent
    return node


def one_for_each_statement(detect: Detector) -> Detector:
    """For faults that come nested or side by side, where one edit cures the statement."""

    @wraps(detect)
    def first_of_each(file: CppFile) -> Iterator[Hazard]:
        found: dict[object, Hazard] = {}
        for hazard in detect(file):
            assert isinstance(hazard.at, Node)
            found.setdefault((hazard.rule, statement_of(hazard.at)), hazard)
        return iter(found.values())

    return first_of_each
