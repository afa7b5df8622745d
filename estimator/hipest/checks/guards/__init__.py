"""Tests of NVIDIA's macros that send the AMD build another way than CUDA's."""

from bisect import bisect_left
from collections.abc import Iterator

from hipest.checks.check import Hazard, case_label, check
from hipest.checks.guards.harmless import harmless_tests, is_unproven, stands_in_for_ptx
from hipest.cpp.arm import Arm
from hipest.cpp.macros import branch_of
from hipest.cpp.program import CppFile, Program, file_of
from hipest.cpp.semantics.functions import callers
from hipest.cpp.syntax.nodes import FunctionDecl, VarDecl
from hipest.model.place import Place
from hipest.model.project import Effect, NvidiaTest
from hipest.rules.schema import KnownLibrary

_RULES: dict[Effect, str] = {
    "error": "version-refusal",
    "host-code": "host-branch-on-device",
    "lost-code": "vanishing-code",
    "fallback": "version-fallback",
    "no-kernels": "compiler-guard",
}
_HARMLESS_RULES: dict[Effect, str] = {"host-code": "portable-branch", "lost-code": "dispensable-code"}


@check(*_RULES.values(), *_HARMLESS_RULES.values(), "unproven-fallback")
def nvidia_tests(file: CppFile) -> Iterator[Hazard]:
    for test in file.unit.nvidia_tests:
        # If the arms cannot be read within the limits, the test stays manual.
        rule = "unproven-fallback" if test.effect == "fallback" else _RULES[test.effect]
        hazard = Hazard(rule, _place(file, test), test.name)
        with file.budget.attempt():
            hazard = _judged(hazard, file, test)
        yield hazard


def _judged(hazard: Hazard, file: CppFile, test: NvidiaTest) -> Hazard:
    if (bypassed := harmless_tests(file).get(test.branch)) is not None:
        return hazard._replace(rule=_HARMLESS_RULES[test.effect], bypassed=tuple(bypassed))
    if test.effect == "fallback" and not is_unproven(file, test):
        return hazard._replace(rule=_RULES[test.effect])
    if test.effect == "host-code" and stands_in_for_ptx(file, test):
        # Letting HIP into the device's arm would only break the build.
        bypassed = [branch for number in test.lost for branch in Arm(file, number).branches]
        return hazard._replace(rule="unproven-fallback", bypassed=tuple(bypassed))
    return hazard


def _place(file: CppFile, test: NvidiaTest) -> Place:
    return file.unit.facts.branches[test.branch].place


@check("compiler-guard")
def calls_past_a_guard(file: CppFile) -> Iterator[Hazard]:
    """The first call from another file into code for nvcc alone. It is where the compiler stops."""
    for test in (test for test in file.unit.nvidia_tests if test.effect == "no-kernels"):
        arm = Arm(file, test.branch).tokens
        inside = file.closes[bisect_left(file.closes, arm.start) : bisect_left(file.closes, arm.stop)]
        closes = (at for at in inside if file.branch(at) == test.branch)
        functions = (each for each in map(file.function_at, closes) if isinstance(each, FunctionDecl))
        for call in (call for function in functions for call in callers(function)):
            if file_of(call) is not file and not branch_of(call):
                yield Hazard("compiler-guard", call, test.name)
                break


@check("unused-guarded-code", "guarded-error-name", "guarded-error-switch")
def under_include_guards(file: CppFile) -> Iterator[Hazard]:
    """Helpers that come into being only after one of NVIDIA's headers, as in `#ifdef __cuda_cuda_h__`."""
    libraries, unit = file.rules.libraries.by_guard, file.unit
    tests = [test for test in unit.nvidia_tests if test.name in libraries and test.effect == "lost-code"]
    arms = {test: Arm(file, unit.conditional_of[test.branch].numbers[0]) for test in tests}
    guarded = {branch for arm in arms.values() for branch in arm.branches}
    used = {name for name in {test.name for test in tests} if _is_used(libraries[name], file, guarded)}
    for test, arm in arms.items():
        if not (test.name in used or _is_missed(arm, guarded) or _runs_unasked(arm)):
            rule, names = "unused-guarded-code", frozenset(arm.words)
            yield Hazard(rule, _place(file, test), test.name)
        else:
            rule = "guarded-error-name"
            names = frozenset(label.spelling for label in map(case_label, arm.nodes()) if label)
            known = (file.rules.names.get(name) for name in sorted(names))
            if lacking := next((row.name for row in known if row and not row.hip), None):
                yield Hazard("guarded-error-switch", _place(file, test), lacking)
        for name in sorted(filter(unit.facts.names.__contains__, names)):
            places = unit.facts.places(name)
            file.budget.spend(len(places))
            yield from (Hazard(rule, place, name) for place in places if place.branch in arm.branches)


def _is_used(library: KnownLibrary, file: CppFile, guarded: set[int]) -> bool:
    """By a file that is compiled with this one, outside the guarded arms."""
    rows, users = file.rules.names, file.program.index(_library_users)[library.name] & file.visible
    return any(number != file.unit.number for number in users) or any(
        place.branch not in guarded
        for name in file.unit.facts.names
        if name in rows and rows[name].library == library.name
        for place in file.unit.facts.places(name)
    )


def _library_users(program: Program) -> Iterator[tuple[int, set[str]]]:
    rows, units = program.rules.names, program.project.units
    return ((u.number, {rows[name].library for name in u.facts.names if name in rows}) for u in units)


def _is_missed(arm: Arm, guarded: set[int]) -> bool:
    """Whether other code names a function or macro that the file has in this arm alone."""
    file, program = arm.file, arm.file.program
    homes = [
        (each.name, file.branch(stop))
        for each, stop in zip(file.unit.facts.functions, file.closes, strict=True)
        if stop < file.code.code_end
    ]
    homes += [(macro.name, macro.place.branch) for macro in file.unit.facts.definitions]
    file.budget.spend(len(homes))
    elsewhere = {name for name, branch in homes if branch not in arm.branches}
    names = frozenset(name for name, _ in homes) - elsewhere
    users = program.words.with_any(names) & file.visible
    return len(users) > 1 or any(file.branch(at) not in guarded for at in file.find_any(names))


def _runs_unasked(arm: Arm) -> bool:
    """It holds statements of a function, or a variable whose initialiser runs at the start."""
    declared = (each for group in arm.declarations for each in group.declared)
    return arm.is_in_function or any(
        isinstance(each, VarDecl) and not (each.is_const or each.bounds) for each in declared
    )
