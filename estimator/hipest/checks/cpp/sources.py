"""What the checks of nvcc's dialect share. They hold only in the files that the GPU compiler reads."""

from collections.abc import Iterator
from functools import wraps

from hipest.checks.cpp.check import Detector, Hazard, once
from hipest.cpp.file import CppFile
from hipest.cpp.macros import nodes_in_expansions
from hipest.cpp.program import Program
from hipest.cpp.semantics.type import Type
from hipest.cpp.syntax.nodes import Block, Identifier, If, Loop, Node
from hipest.model.project import Unit
from hipest.model.units import Units, union


def is_gpu_unit(unit: Unit, program: Program) -> bool:
    """By its extension, or by a kernel or launch that no host compiler would take."""
    code, kernels = unit.facts.code, program.words["__global__"]
    return bool(code) and (
        unit.extension in program.rules.words["gpu_extensions"]
        or unit.number in kernels
        or bool(code and code.chevrons)
    )


@once
def gpu_sources(program: Program) -> Units:
    """With the headers that they include."""
    closure, units = program.project.possible.closure, program.project.units
    return union(closure[unit.number] for unit in units if is_gpu_unit(unit, program))


def is_gpu_source(file: CppFile) -> bool:
    return file.unit.number in gpu_sources(file.program)


def gpu_files(program: Program, *words: str) -> list[CppFile]:
    """Those that hold one of the words."""
    return [program.file(number) for number in program.words.with_any(words) & gpu_sources(program)]


def brought_in(file: CppFile, words: frozenset[str], macros: frozenset[str]) -> Iterator[Node]:
    """The nodes of the words in the expansions of some macros, without those that are written in the file."""
    for at in file.find_any(macros) if file.has(macros) else ():
        if at < file.code.code_end and isinstance(use := file.node_at(at), Identifier):
            yield from nodes_in_expansions(use, words, macros)


def written_name(kind: Type) -> str:
    return next(iter(kind.aliases), kind.name) or "struct"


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
