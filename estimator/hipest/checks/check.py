"""What a check is, and what the families of checks share."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import NamedTuple

from hipest.cpp.program import CppFile, Program, WordIndex, once
from hipest.cpp.semantics.type import Type
from hipest.cpp.syntax.nodes import Block, If, Jump, Loop, Node
from hipest.model.place import Place
from hipest.model.project import Unit
from hipest.model.units import Units, union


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


@once
def is_gpu_source(file: CppFile) -> bool:
    return file.unit.number in gpu_sources(file.program)


def may_hold_device_code(file: CppFile) -> bool:
    return file.unit.facts.has_gpu_code or is_gpu_source(file)


_NamesIn = Callable[[CppFile], set[str]]


def gpu_index(program: Program, names_in: _NamesIn) -> WordIndex:
    """The files of the GPU compiler, by the names that a function finds in each."""
    return program.index(_of_gpu_sources, names_in)


@once
def gpu_names(program: Program, names_in: _NamesIn) -> frozenset[str]:
    """All of those names. A change of one has every file checked again that asked."""
    return frozenset(name for _, names in _of_gpu_sources(program, names_in) for name in names)


def _of_gpu_sources(program: Program, names_in: _NamesIn) -> Iterator[tuple[int, set[str]]]:
    return program.of_each(names_in, (n for n in gpu_sources(program) if program.project.units[n].facts.code))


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
