"""Which code works across the whole wavefront.

Code that keeps to groups of 32 does not: it shuffles with a width, and takes its own half of a vote.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import wraps

from hipest.checks.check import Detector, Hazard, check, once
from hipest.checks.guards.harmless import is_passed_by
from hipest.checks.lanes.threads import WARP, is_wave_size, named_parts, numbers_threads, sources, usual_value
from hipest.cpp.macros import as_written, expansions, is_live, nodes_in, position
from hipest.cpp.program import CppFile, Program, file_of
from hipest.cpp.semantics.flow import conditions_of, follow
from hipest.cpp.semantics.functions import definitions
from hipest.cpp.semantics.launches import launches_of
from hipest.cpp.semantics.meaning import callees, declaration, declarations, named_type, type_of
from hipest.cpp.semantics.spaces import device_functions_using, device_functions_with, is_kernel
from hipest.cpp.semantics.values import counter_values, value_of
from hipest.cpp.semantics.variables import aliases_of, is_local, is_parameter, uses, variable_of
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    Binary,
    Call,
    Cast,
    FunctionDecl,
    Identifier,
    If,
    InitList,
    Loop,
    MacroDecl,
    Member,
    Node,
    VarDecl,
    remembered,
)

_DEEPEST_CONSTANT = 5


class Width(IntEnum):
    """What makes a function depend on the real number of lanes."""

    NOTHING = 0
    LIBRARY = 1
    """A class of CUB's with its default width."""
    OPERATION = 2


@once
def warp_calls(program: Program) -> frozenset[str]:
    words = program.rules.words
    return (words["masked"] | words["votes"] | words["shuffles"] | words["other_warp_calls"]) - words[
        "warp_barriers"
    ]


@once
def warp_words(program: Program) -> frozenset[str]:
    """The names through which a function may come to use the wavefront."""
    lists = program.rules.words
    direct = (
        warp_calls(program) | lists["warp_classes"] | program.matching("warp_operation") | lists["wave_size"]
    )
    direct |= program.macros_using(direct) | aliases_of(program, lists["warp_classes"])
    near = direct | device_functions_using(program, direct)
    return near | device_functions_using(program, near - direct)


def shuffle_operand(call: Call, number: int) -> Node | None:
    """Counted after the mask: 1 is the distance or lane, and 2 the width."""
    return call.argument(number + (call.name in call.rules.words["masked"]))


def spans_wavefront(call: Call) -> bool:
    """For a call of HIP's. One that a macro of the project's replaces is judged by what replaces it."""
    words = call.rules.words
    if expansions(call):
        return False
    if call.name in words["shuffles"]:
        width = shuffle_operand(call, 2)
        return width is None or is_wave_size(width) or (value_of(width) or 0) > WARP
    if call.name in words["lane_index"]:
        user = as_written(call).parent
        return not (
            isinstance(user, Binary) and user.sign in ("&", "%") and value_of(user.right) in (WARP - 1, WARP)
        )
    if call.name in words["votes"]:
        users = [
            place
            for place in follow([call], lambda node: isinstance(node.parent, Cast))
            if _is_operand(place)
        ]
        return not users or not all(_takes_own_half(place) or _is_mask(place) for place in users)
    return True


def _is_operand(vote: Node) -> bool:
    user = vote.parent
    return not (isinstance(user, VarDecl | Cast) or (isinstance(user, Binary) and user.sign == "="))


def _is_mask(vote: Node) -> bool:
    call = vote.call
    return call is not None and call.name in call.rules.words["masked"] and call.arguments[0] is vote


def _takes_own_half(vote: Node) -> bool:
    """As in `vote >> (__lane_id() & 32)`: by a distance that is no constant."""
    user = vote.parent
    is_shifted = isinstance(user, Binary) and user.sign == ">>" and user.left is vote
    return is_shifted and isinstance(user, Binary) and _is_half_offset(user.right)


def _is_half_offset(distance: Node, depth: int = _DEEPEST_CONSTANT) -> bool:
    if isinstance(distance, Binary):
        factors = [value_of(distance.left), value_of(distance.right)]
        return (distance.sign in ("&", "*") and WARP in factors) or (
            distance.sign == "<<" and factors[1] == 5
        )
    return depth > 0 and any(_is_half_offset(each, depth - 1) for each in sources(distance))


@remembered(Width.NOTHING)
def width_used(function: Node) -> Width:
    """Of a function or macro, itself or through what it calls."""
    found, file = Width.NOTHING, file_of(function)
    is_compiled = is_live(function)
    for name in nodes_in(function, warp_words(file.program)):
        if isinstance(name, Identifier) and is_live(name) == is_compiled:
            found = max(found, width_of_name(name))
        if found == Width.OPERATION:
            break
    return found


def width_of_name(name: Identifier) -> Width:
    rules, call = name.rules, name.parent
    is_called = isinstance(call, Call) and call.callee is name
    if name.name in warp_calls(file_of(name).program):
        return (
            Width.OPERATION
            if is_called and isinstance(call, Call) and spans_wavefront(call)
            else Width.NOTHING
        )
    if is_wave_size(name):
        user = as_written(name).parent
        divides = isinstance(user, Binary) and user.sign in ("%", "/") and numbers_threads(user.left)
        return Width.OPERATION if divides else Width.NOTHING
    kind = named_type(name)
    if (short := kind.name.rpartition("::")[2]) in rules.words["warp_classes"] and not kind.declaration:
        width = kind.arguments[rules.data.syntax.sizes[short] :][:1]
        return Width.LIBRARY if kind.arguments and not width else Width.NOTHING
    if isinstance(call, Call) and is_called and (found := definitions(callees(call))):
        return max(map(width_used, found))
    is_used = is_called or name.arguments is not None
    is_named = (
        is_used
        and name.name in file_of(name).program.matching("warp_operation")
        and name.name not in rules.names
    )
    is_opaque = all(isinstance(each, FunctionDecl) for each in declarations(name))
    return Width.OPERATION if is_named and is_opaque else Width.NOTHING


def warp_functions(file: CppFile) -> Iterator[FunctionDecl | MacroDecl]:
    """The file's functions and macros that use the wavefront."""
    for function in device_functions_with(file, warp_words(file.program)):
        if width_used(function) and not runs_as_one_warp(function) and not _reduces_by_halves(function):
            yield function


@remembered(False)
def _reduces_by_halves(function: Node) -> bool:
    """A kernel whose only use of the wavefront is reductions that come out right in lanes 0 and 32."""
    if not (isinstance(function, FunctionDecl) and is_kernel(function)):
        return False
    names = nodes_in(function, warp_words(file_of(function).program))
    return all(
        not is_wave_size(name)
        and (not (isinstance(name, Identifier) and width_of_name(name)) or _is_group_reduction(name.called))
        for name in names
    ) and not is_launched_by_wave_size(function)


def is_launched_by_wave_size(kernel: FunctionDecl) -> bool:
    """As in `rows * properties.warpSize`, which doubles the groups of 32 in a block."""
    return any(_grows_with_wave_size(launch.block) for launch in launches_of(kernel) or ())


@remembered(False)
def _grows_with_wave_size(size: Node) -> bool:
    parts = size.parts if isinstance(size, Call | InitList) else sources(size)
    if isinstance(size, Binary):
        parts = size.parts if size.sign == "*" and "/" not in size.words else ()
    return is_wave_size(size) or any(map(_grows_with_wave_size, parts))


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
    return any(is_wave_size(side) and value_of(test.other(side)) for test in tests for side in test.parts)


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
    for _ in range(_DEEPEST_CONSTANT):
        name = next(
            (
                part
                for each in numbers
                for part in named_parts(each)
                if usual_value(part) in (WARP, 31, 16, 5)
            ),
            None,
        )
        declared = declaration(name) if name else None
        if not (name and declared and file_of(declared).unit.sized):
            break
        hazard = Hazard("warp-size-constant", declared, declared.name)
        numbers = tuple(sources(name))
    return hazard


def _is_group_reduction(call: Call | None) -> bool:
    """A reduction over 32 lanes that needs no width: the first lane of a group takes nothing from the next.

    That is a shuffle in a loop whose distances add up to at most 31, and whose results only first lanes read.
    """
    if call is None or call.name not in call.rules.words["reducing_shuffles"]:
        return False
    loop, distance = call.enclosing(Loop), call.argument(1 + (call.name in call.rules.words["masked"]))
    counter = variable_of(distance) if distance else None
    distances = counter_values(loop, counter) if loop and counter else []
    if not (loop and distances and min(distances) > 0 and sum(distances) < WARP):
        return False
    parts = list(loop.body.walk())
    if any(isinstance(part, Loop) or (isinstance(part, Call) and _may_store(part)) for part in parts):
        return False
    stores = [part.left for part in parts if isinstance(part, Binary) and part.sign in ASSIGNMENTS]
    return bool(stores) and all(_is_left_to_first_lanes(_whole_variable(each), loop) for each in stores)


def _may_store(call: Call) -> bool:
    words = call.rules.words
    return call.name not in words["reducing_shuffles"] and call.name not in words["reducing_functions"]


def _whole_variable(target: Node) -> VarDecl | None:
    while isinstance(target, Member):
        target = target.owner
    return variable_of(target)


def _is_left_to_first_lanes(result: VarDecl | None, loop: Loop) -> bool:
    """A thread's own variable, which no outer loop carries into its next round."""
    if not result or not is_local(result) or is_parameter(result) or result.is_reference:
        return False
    if not all(around.holds(result) for around in loop.ancestors() if isinstance(around, Loop)):
        return False
    later = list(uses(result, loop.stop))
    return bool(later) and all(not type_of(use).is_pointer and _only_first_lanes_run(use) for use in later)


def _only_first_lanes_run(node: Node) -> bool:
    tests = (each for each in node.ancestors() if isinstance(each, If) and each.keyword == "if")
    return any(test.then.holds(node) and _picks_first_lanes(test.condition) for test in tests)


def _picks_first_lanes(test: Node) -> bool:
    match test:
        case Binary("&&", left, right):
            return _picks_first_lanes(left) or _picks_first_lanes(right)
        case Binary("=="):
            return any(_is_lane_of_32(side) and value_of(test.other(side)) == 0 for side in test.parts)
    return False


def _is_lane_of_32(node: Node) -> bool:
    return all(
        isinstance(each, Binary)
        and (each.sign, value_of(each.right)) in (("%", WARP), ("&", WARP - 1))
        and numbers_threads(each.left)
        for each in sources(node) or [node]
    )
