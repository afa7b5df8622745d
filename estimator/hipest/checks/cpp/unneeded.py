"""NVIDIA's helper headers that HIPIFY replaces, and that the project may never miss."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.syntax.nodes import FunctionDecl
from hipest.model.packed import SEPARATOR
from hipest.model.project import Unit


@check("replaced-header")
def replaced_headers(file: CppFile) -> Iterator[Hazard]:
    """HIPIFY puts a header of HIP's in the place of some of NVIDIA's helpers, even of the project's copy."""
    spare, unit = _spare_headers(file.program), file.unit
    for include, target in unit.includes() if spare else ():
        if target in spare:
            yield Hazard("replaced-header", include.place, include.path)
    if unit.number in spare and not file.program.project.amd.roots:
        for operator in file.nodes(frozenset(["operator"]), before=r"(\*|/|[-+*/]=) \("):
            if isinstance(operator, FunctionDecl):
                yield Hazard("replaced-header", operator, unit.path.rpartition("/")[2])


@once
def _spare_headers(program: Program) -> set[int]:
    """Those that HIPIFY replaces at every include, and that give their users only operators and overloads."""
    project, headers = program.project, program.rules.headers
    named = {unit.number for unit in project.units if unit.path.rpartition("/")[2] in headers}
    torch = tuple(program.rules.data.pytorch.torch_headers)
    users = {number: list[int]() for number in named}
    for unit in project.units if named else ():
        for include, target in unit.includes():
            if target in named:
                users[target] += [unit.number]
                named -= set() if include.path in headers else {target}

    def is_converted(number: int) -> bool:
        seen = (project.units[n] for n in project.possible.sometimes[number])
        return not any(include.path.startswith(torch) for unit in seen for include in unit.facts.includes)

    return {n for n in named if users[n] and not _is_needed(project.units[n], program) and is_converted(n)}


def _is_needed(header: Unit, program: Program) -> bool:
    project, rules, code = program.project, program.rules, header.facts.code
    libraries = (rules.libraries.of_header(include.path) for include in header.facts.includes)
    if (
        not code
        or len(project.possible.closure[header.number]) > 1
        or any(each and not each.core for each in libraries)
    ):
        return True
    offered = {*code.declared.split(SEPARATOR), *code.defined.split(SEPARATOR)}
    own = frozenset(
        name for name in offered if name.isidentifier() and not rules.patterns["in_hip_too"].fullmatch(name)
    )
    others = project.possible.sometimes[header.number] - project.possible.closure[header.number]
    files = list(
        map(program.file, others & (program.holders(own) | program.words.with_any(_makers(offered))))
    )
    return any(file.has(own) or _spreads_a_number(file, _makers(offered)) for file in files)


def _makers(names: set[str]) -> frozenset[str]:
    return frozenset(name for name in names if name.startswith("make_") and name[-1].isdigit())


def _spreads_a_number(file: CppFile, makers: frozenset[str]) -> bool:
    """As in `make_float3(0)`. HIP's takes one argument for each element."""
    return any(len(call.arguments) != int(call.name[-1]) for call in file.calls(makers))
