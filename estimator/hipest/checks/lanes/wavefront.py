"""Which code works across the whole wavefront.

Code that keeps to groups of 32 does not: it shuffles with a width, and takes its own half of a vote.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial, wraps

from hipest.checks.check import Detector, Hazard, check
from hipest.checks.guards.harmless import is_passed_by
from hipest.cpp.lanes.analysis import Verdict, outcome, roots
from hipest.cpp.lanes.threads import (
    MOST_FUNCTIONS,
    WARP,
    WAVEFRONT,
    called_by,
    follows_wave_size,
    is_launched_by_wave_size,
    is_wave_size,
    named_parts,
    nearest,
    numbers_threads,
    shuffle_operand,
    sources,
    spans_wavefront,
    usual_value,
    warp_calls,
    warp_words,
    wave_size_names,
)
from hipest.cpp.macros import as_written, is_live, nodes_in, position
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import definitions
from hipest.cpp.semantics.launches import launches_of
from hipest.cpp.semantics.meaning import callees, declaration, declarations, named_type
from hipest.cpp.semantics.spaces import device_functions_using, device_functions_with, is_kernel
from hipest.cpp.semantics.values import counter_values, value_of
from hipest.cpp.semantics.variables import variable_of
from hipest.cpp.syntax.nodes import (
    COMPARISONS,
    Binary,
    Call,
    FunctionDecl,
    Identifier,
    Loop,
    MacroDecl,
    Node,
    remembered,
)

_DIVISIONS = frozenset("%/&")


class Width(IntEnum):
    """What makes a function depend on the real number of lanes."""

    NOTHING = 0
    HALVES = 1
    """An xor shuffle by less than 32, which stays in its half of the wavefront."""
    LIBRARY = 2
    """A class of CUB's with its default width."""
    OPERATION = 3


@remembered(Width.NOTHING)
def width_used(function: Node) -> Width:
    """Of a function or macro, itself or through what it calls."""
    found, called = file_of(function).program.shared(_own_width, function)
    for each in called:
        if (found := max(found, width_used(each))) == Width.OPERATION:
            break
    return found


def _own_width(function: Node) -> tuple[Width, list[FunctionDecl]]:
    """With the functions that it calls, unless they can add nothing."""
    found, called, is_compiled = Width.NOTHING, dict[FunctionDecl, None](), is_live(function)
    for name in nodes_in(function, warp_words(file_of(function).program)):
        if isinstance(name, Identifier) and is_live(name) == is_compiled:
            if isinstance(width := _width_of_name(name), list):
                called |= dict.fromkeys(width)
            elif (found := max(found, width)) == Width.OPERATION:
                return found, []
    return found, list(called)


def _width_of_name(name: Identifier) -> Width | list[FunctionDecl]:
    rules, call = name.rules, name.parent
    is_called = isinstance(call, Call) and call.callee is name
    if name.name in warp_calls(file_of(name).program):
        if not (name.called and spans_wavefront(name.called)):
            return Width.NOTHING
        return Width.HALVES if _stays_in_its_half(name.called) else Width.OPERATION
    user = as_written(name).parent
    if isinstance(user, Binary) and user.sign in ("%", "/") and is_wave_size(name):
        return Width.OPERATION if numbers_threads(user.left) else Width.NOTHING
    kind = named_type(name)
    if (short := kind.name.rpartition("::")[2]) in rules.words["warp_classes"] and not kind.declaration:
        width = kind.arguments[rules.data.syntax.sizes[short] :][:1]
        return Width.LIBRARY if kind.arguments and not width else Width.NOTHING
    if isinstance(call, Call) and is_called and (found := definitions(callees(call))):
        return found
    is_used = is_called or name.arguments is not None
    is_named = (
        is_used
        and name.name in file_of(name).program.matching("warp_operation")
        and name.name not in rules.names
    )
    is_opaque = is_named and all(isinstance(each, FunctionDecl) for each in declarations(name))
    return Width.OPERATION if is_opaque else Width.NOTHING


def unless_in_groups(hazard: Hazard, *functions: Node) -> Hazard:
    """The hazard, or only a site to review if the functions are shown to do the same with 64 lanes."""
    return hazard._replace(rule="groups-of-32") if all(map(_keeps_to_groups, functions)) else hazard


@remembered(False)
def _keeps_to_groups(function: Node) -> bool:
    starts = roots(function) or []
    if not any(map(width_used, starts)) or not all(map(_is_worth_a_run, starts)):
        return False
    run = [each for each in starts if not _needs_no_run(each)]
    if any(outcome(each).verdict != Verdict.SAME for each in run):
        return False
    if not isinstance(function, FunctionDecl) or width_used(function) <= Width.HALVES:
        return True
    # An overload that no run has taken is run on its own.
    return (
        any(function.body in outcome(each).entered for each in run)
        or outcome(function).verdict == Verdict.SAME
    )


def _is_worth_a_run(root: FunctionDecl) -> bool:
    """Beside a 32, the real wave size is hardly ever harmless. Nor is a broadcast or vote of all lanes."""
    words = root.rules.words
    crossing = words["broadcasts"] | words["any_lane"] | words["all_lanes"]
    calls = (call for call in warp_calls_from(root) if call.name in crossing and not callees(call))
    return not (reads_wave_size(root) or any(map(spans_wavefront, calls)))


def warp_calls_from(root: FunctionDecl) -> list[Call]:
    names = (
        name for each in reached_from(root) for name in nodes_in(each, warp_calls(file_of(root).program))
    )
    return [name.called for name in names if name.called and is_live(name)]


def _needs_no_run(root: FunctionDecl) -> bool:
    """It has only xor shuffles that stay in their halves, and nothing that may count on 64 lanes."""
    if width_used(root) != Width.HALVES or (is_kernel(root) and is_launched_by_wave_size(root)):
        return False
    assembly, functions = _with_assembly(file_of(root).program), reached_from(root)
    if len(functions) == MOST_FUNCTIONS or any(any(nodes_in(each, assembly)) for each in functions):
        return False
    return not any(_counts_wavefronts(node) for each in functions for node in nodes_in(each, _DIVISIONS))


def _counts_wavefronts(node: Node) -> bool:
    if not isinstance(node, Binary):
        return False
    return usual_value(node.right) == WAVEFRONT - (node.sign == "&") and numbers_threads(node.left)


@once
def _with_assembly(program: Program) -> frozenset[str]:
    """PTX may read the lane's number."""
    assembly = program.rules.words["asm"]
    return assembly | device_functions_using(program, assembly)


def _stays_in_its_half(shuffle: Call) -> bool:
    if shuffle.name not in shuffle.rules.words["butterflies"] or not (
        distance := shuffle_operand(shuffle, 1)
    ):
        return False
    loop, counter = shuffle.enclosing(Loop), variable_of(distance)
    steps = counter_values(loop, counter, usual_value) if loop and counter else []
    return max(steps) < WARP if steps else usual_value(distance) in range(WARP)


@remembered(list[FunctionDecl]())
def reached_from(root: FunctionDecl) -> list[FunctionDecl]:
    """It, and the functions through which it uses the wavefront."""
    return nearest(root, partial(called_by, names=warp_words(file_of(root).program)))


def reads_wave_size(root: FunctionDecl) -> bool:
    names = wave_size_names(file_of(root).program)
    found = (name for each in reached_from(root) for name in nodes_in(each, names))
    return any(isinstance(name, Identifier) and is_live(name) and follows_wave_size(name) for name in found)


def warp_functions(file: CppFile) -> Iterator[FunctionDecl | MacroDecl]:
    """The file's functions and macros that use the wavefront."""
    for function in device_functions_with(file, warp_words(file.program)):
        if width_used(function) and not runs_as_one_warp(function):
            yield function


@remembered(False)
def runs_as_one_warp(function: Node) -> bool:
    """Whether every block that runs it has at most 32 threads, which leaves the upper lanes idle."""
    if not isinstance(function, FunctionDecl):
        return False
    if is_kernel(function):
        launches = launches_of(function)
        return bool(launches) and all(0 < (launch.threads() or 0) <= WARP for launch in launches or ())
    return False


def _is_chosen_by_wave_size(node: Node) -> bool:
    """Whether an `#if` or an `if` around it asks for the wave size."""
    file, is_switch = file_of(node), node.rules.patterns["wave_switch"].search
    branches = file.unit.facts.branches
    number = node.place.branch if isinstance(node, MacroDecl) else file.branch(position(node))
    while number:
        file.budget.spend(1)
        if any(map(is_switch, branches[number].condition)):
            return True
        number = branches[number].previous or branches[number].parent
    tests = (test for test in conditions_of(node, early_exits=False) if isinstance(test, Binary))
    choices = (test for test in tests if test.sign in COMPARISONS and not isinstance(test.parent, Loop))
    return any(is_wave_size(side) and value_of(test.other(side)) for test in choices for side in test.parts)


def lane_check(*rules: str) -> Callable[[Detector], Detector]:
    """Registers a check. What it finds for one wave size is harmless in code that asks for the wave size."""

    def register(detect: Detector) -> Detector:
        @wraps(detect)
        def unless_chosen(file: CppFile) -> Iterator[Hazard]:
            for hazard in detect(file):
                is_for_one_size = "wave_size" in file.rules.rules[hazard.rule].when
                if not (
                    is_for_one_size and isinstance(hazard.at, Node) and _is_chosen_by_wave_size(hazard.at)
                ):
                    yield hazard

        return check(*rules)(unless_chosen)

    return register


def blame(hazard: Hazard, *numbers: Node) -> Hazard:
    """The named constant that the 32 in `numbers` comes from, if any: one edit there mends all its uses."""
    if not isinstance(hazard.at, Node) or not is_live(hazard.at):
        return hazard
    if _is_chosen_by_wave_size(hazard.at) or is_passed_by(hazard.at):
        return hazard
    seen = set[Node]()
    while True:
        parts = (part for each in numbers for part in named_parts(each))
        name = next((part for part in parts if usual_value(part) in (WARP, 31, 16, 5)), None)
        declared = declaration(name) if name else None
        if not (name and declared and file_of(declared).unit.sized) or declared in seen:
            return hazard
        seen.add(declared)
        hazard, numbers = Hazard("warp-size-constant", declared, declared.name), tuple(sources(name))
