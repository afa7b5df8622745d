"""Code that HIP never compiles, and that the project may never need it to."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.cpp.arm import Arm
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.syntax.nodes import FunctionDecl, VarDecl
from hipest.model.packed import SEPARATOR
from hipest.model.project import Unit
from hipest.rules.schema import KnownLibrary


@once
def _libraries_by_guard(program: Program) -> dict[str, KnownLibrary]:
    return {guard: library for library in program.rules.data.library for guard in library.guards}


@check("unused-guarded-code", "guarded-error-name", "guarded-error-switch")
def under_include_guards(file: CppFile) -> Iterator[Hazard]:
    """Helpers that come into being only after one of NVIDIA's headers, as in `#ifdef __cuda_cuda_h__`."""
    libraries = _libraries_by_guard(file.program)
    tests = [test for test in file.unit.guard_findings if test.symbol in libraries]
    arms = {test: Arm.chain_at(file, test.place)[0] for test in tests if test.rule == "vanishing-code"}
    guarded = {branch for arm in arms.values() for branch in arm.branches}
    for test, arm in arms.items():
        if not (
            _is_used(libraries[test.symbol], file, guarded) or _is_missed(arm, guarded) or _runs_unasked(arm)
        ):
            rule, names = "unused-guarded-code", frozenset(arm.words)
            yield Hazard(rule, test.place, test.symbol)
        else:
            rule = "guarded-error-name"
            names = frozenset(file.text[at + 1] for at in file.find("case") if at in arm.tokens)
            known = (file.rules.names.get(name) for name in sorted(names))
            if lacking := next((row.name for row in known if row and not row.hip), None):
                yield Hazard("guarded-error-switch", test.place, lacking)
        for name in sorted(names.intersection(file.unit.facts.names)):
            places = file.unit.facts.names[name]
            yield from (Hazard(rule, place, name) for place in places if place.branch in arm.branches)


def _is_used(library: KnownLibrary, file: CppFile, guarded: set[int]) -> bool:
    """By a file that is compiled with this one, outside the guarded arms."""
    project, rules = file.program.project, file.rules
    return any(
        name in rules.names
        and rules.names[name].library == library.name
        and (number != file.unit.number or any(place.branch not in guarded for place in places))
        for number in project.possible.sometimes[file.unit.number]
        for name, places in project.units[number].facts.names.items()
    )


def _is_missed(arm: Arm, guarded: set[int]) -> bool:
    """Whether other code names a function or macro that the file has in this arm alone."""
    file, program = arm.file, arm.file.program
    homes = [
        (each.name, file.branch(stop))
        for each, stop in zip(file.unit.facts.functions, file.closes, strict=True)
        if stop < file.code.code_end
    ]
    homes += [(macro.name, macro.place.branch) for macro in file.unit.facts.definitions]
    elsewhere = {name for name, branch in homes if branch not in arm.branches}
    names = frozenset(name for name, _ in homes) - elsewhere
    users = program.holders(names) & program.project.possible.sometimes[file.unit.number]
    return len(users) > 1 or any(file.branch(at) not in guarded for at in file.find_any(names))


def _runs_unasked(arm: Arm) -> bool:
    """It holds statements of a function, or a variable whose initialiser runs at the start."""
    declared = (each for group in arm.declarations for each in group.declared)
    return arm.is_in_function or any(
        isinstance(each, VarDecl) and not (each.is_const or each.bounds) for each in declared
    )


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
