"""Code that gives its shuffles no width, and still keeps to groups of 32 lanes.

An xor of less than 32 stays in its half of the wavefront. A shift up or down leaves its half only in the
lanes where CUDA's has no source either. That does no harm if a test of the lane decides who takes the result.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import islice

from hipest.checks.check import Hazard, once
from hipest.checks.lanes.threads import (
    WARP,
    is_thread_index,
    is_wave_size,
    numbers_threads,
    sources,
    usual_value,
)
from hipest.checks.lanes.wavefront import (
    is_launched_by_wave_size,
    shuffle_operand,
    spans_wavefront,
    warp_calls,
    warp_words,
    width_of_name,
    width_used,
)
from hipest.cpp.macros import expansions, is_live, nodes_in
from hipest.cpp.program import Program, file_of
from hipest.cpp.semantics.flow import conditions_of, follow
from hipest.cpp.semantics.functions import callers, definitions, function_of, passed_values
from hipest.cpp.semantics.meaning import callees, type_of
from hipest.cpp.semantics.spaces import device_functions_using, device_functions_with, is_kernel
from hipest.cpp.semantics.values import counter_values, value_of
from hipest.cpp.semantics.variables import is_local, is_parameter, variable_of
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    Binary,
    Call,
    Cast,
    Conditional,
    FunctionDecl,
    Identifier,
    If,
    Jump,
    Loop,
    MacroDecl,
    Member,
    Node,
    Subscript,
    Unary,
    VarDecl,
    remembered,
)

_SIGNS = frozenset(["%", "&", "=="])
_MOST_PLACES = 150


class Crossing(IntEnum):
    """How far the warp operations of some code may cross from one half of the wavefront to the other."""

    NEVER = 0
    AT_THE_EDGE = 1
    ANYWHERE = 2


def unless_in_groups(hazard: Hazard, *functions: Node) -> Hazard:
    """The hazard, or only a site to review if all that runs with the functions keeps to groups of 32."""
    return hazard._replace(rule="groups-of-32") if all(map(_keeps_to_groups, functions)) else hazard


@remembered(True)
def _keeps_to_groups(function: Node) -> bool:
    if (crossing := _crossing(function)) == Crossing.ANYWHERE:
        return False
    if isinstance(function, FunctionDecl) and is_kernel(function):
        return (crossing == Crossing.NEVER or _picks_lanes(function)) and not is_launched_by_wave_size(
            function
        )
    if users := list(_users(function)):
        return all(map(_keeps_to_groups, users))
    return (crossing == Crossing.NEVER or _picks_lanes(function)) and bool(width_used(function))


def _users(function: Node) -> Iterator[Node]:
    if isinstance(function, FunctionDecl):
        yield from filter(None, map(function_of, callers(function)))
    elif isinstance(function, MacroDecl):
        program, name = file_of(function).program, frozenset([function.name])
        for file in map(program.file, program.holders(name)):
            yield from (user for user in device_functions_with(file, name) if user is not function)


@once
def _words(program: Program) -> frozenset[str]:
    """With PTX, which may read the lane's number, and with the functions that hold any."""
    assembly = program.rules.words["asm"]
    return warp_words(program) | assembly | device_functions_using(program, assembly)


@remembered(Crossing.NEVER)
def _crossing(function: Node) -> Crossing:
    """Of a function or macro, itself or through what it calls."""
    file, found = file_of(function), Crossing.NEVER
    if file.has(file.rules.words["asm"]) and any(map(file.rules.patterns["lane_ptx"].search, function.words)):
        return Crossing.ANYWHERE
    for name in nodes_in(function, _words(file.program)):
        if isinstance(name, Identifier) and is_live(name):
            found = max(found, _crossing_at(name))
        if found == Crossing.ANYWHERE:
            break
    return found


def _crossing_at(name: Identifier) -> Crossing:
    words, call = name.rules.words, name.called
    if is_wave_size(name):
        return Crossing.ANYWHERE
    if call and name.name in warp_calls(file_of(name).program):
        if not spans_wavefront(call) or (name.name in words["butterflies"] and not _leaves_its_half(call)):
            return Crossing.NEVER
        is_harmless = name.name in words["shifts"] and not _stores_edge_lanes(call)
        return Crossing.AT_THE_EDGE if is_harmless else Crossing.ANYWHERE
    if call and (found := definitions(callees(call))):
        crossing = max(map(_crossing, found))
        return (
            Crossing.ANYWHERE if crossing == Crossing.AT_THE_EDGE and _stores_edge_lanes(call) else crossing
        )
    return Crossing.ANYWHERE if width_of_name(name) and not expansions(call or name) else Crossing.NEVER


@remembered(False)
def _picks_lanes(function: Node) -> bool:
    """Whether it, or a warp function that it calls, tells the lanes of a group apart."""
    file = file_of(function)
    if any(map(_is_lane_test, nodes_in(function, _SIGNS))):
        return True
    calls = filter(None, (name.called for name in nodes_in(function, warp_words(file.program))))
    return any(_picks_lanes(callee) for call in calls for callee in definitions(callees(call)))


def _leaves_its_half(butterfly: Call) -> bool:
    """Whether an xor shuffle reaches the other half of the wavefront, which takes a distance of 32."""
    if not (distance := shuffle_operand(butterfly, 1)):
        return False
    loop, counter = butterfly.enclosing(Loop), variable_of(distance)
    steps = counter_values(loop, counter, usual_value) if loop and counter else []
    return max(steps or [usual_value(distance) or 0]) >= WARP


def _stores_edge_lanes(call: Call) -> bool:
    """The result of a shift goes to memory with no test of the lane on the way.

    At the edge of a warp, CUDA gives a lane its own value back, and a wavefront gives it its neighbour's.
    """
    values = _edge_values(call)
    return values is None or any(_is_stored(value) or _decides_a_store(value, call) for value in values)


def _decides_a_store(value: Node, shift: Call) -> bool:
    test = value.parent
    return (
        isinstance(test, If)
        and test.condition is value
        and any(_is_stored(part) and not _is_for_some_lanes(part, shift) for part in test.walk())
    )


def _edge_values(call: Call) -> list[Node] | None:
    """Of a shift, or of a function that returns one. What its own function returns is left to the callers.

    None if there are too many to follow.
    """
    is_shift = call.name in call.rules.words["shifts"] and spans_wavefront(call)
    if not (is_shift or any(map(_returns_edge_lanes, definitions(callees(call))))):
        return []
    function = call.enclosing(FunctionDecl)
    places = follow(
        [call], _carries, until=lambda each: _is_result(each, function) or _is_for_some_lanes(each, call)
    )
    found = list(islice(places, _MOST_PLACES))
    return (
        [place for place in found if not _is_for_some_lanes(place, call)]
        if len(found) < _MOST_PLACES
        else None
    )


@remembered(False)
def _returns_edge_lanes(function: Node) -> bool:
    names = nodes_in(function, warp_words(file_of(function).program))
    calls = filter(None, (name.called for name in names))
    reached = map(_edge_values, calls)
    return any(places is None or any(_is_result(place, function) for place in places) for places in reached)


def _is_result(value: Node, function: Node | None) -> bool:
    return isinstance(value.parent, Jump) and value.enclosing(FunctionDecl) is function


def _is_lane_test(node: Node) -> bool:
    match node:
        case Binary("==", left, right):
            return (is_thread_index(left) or numbers_threads(left)) and value_of(right) == 0
        case Binary("%" | "&" as sign, left, right):
            return usual_value(right) == WARP - (sign == "&") and numbers_threads(left)
    return False


def _carries(value: Node) -> bool:
    user = value.parent
    if isinstance(user, Binary):
        return user.sign not in ASSIGNMENTS
    return isinstance(user, Unary | Cast | Conditional) or (isinstance(user, Call) and not callees(user))


def _is_stored(value: Node) -> bool:
    user = value.parent
    if isinstance(user, Call):
        return user.name.startswith("atomic")
    if not (isinstance(user, Binary) and user.sign in ASSIGNMENTS and user.right is value):
        return False
    target = user.left
    while isinstance(target, Member | Subscript | Unary):
        target = target.parts[0]
    variable = variable_of(target)
    if target is user.left or not variable:
        return bool(variable and not is_local(variable))
    return (
        not is_local(variable)
        or variable.says(*value.rules.words["shared_qualifiers"])
        or (type_of(target).is_pointer and not variable.bounds and not _is_output(variable))
    )


def _is_output(pointer: VarDecl) -> bool:
    """A device function's parameter, which may point to a variable of its caller's."""
    function = pointer.parent
    return isinstance(function, FunctionDecl) and not is_kernel(function)


def _is_for_some_lanes(node: Node, shift: Call) -> bool:
    return any(_leaves_lanes_out(test, shift) for test in conditions_of(node))


def _leaves_lanes_out(test: Node, shift: Call) -> bool:
    """Whatever the data. Every lane may pass `lane < n`, or `lane == 0 || is_first`."""
    match test:
        case Binary("&&", left, right):
            return _leaves_lanes_out(left, shift) or _leaves_lanes_out(right, shift)
        case Binary("||", left, right):
            return _leaves_lanes_out(left, shift) and _leaves_lanes_out(right, shift)
        case Binary("<" | "<=" | ">" | ">=", left, right) if _is_data(left, shift) or _is_data(right, shift):
            return False
    return any(map(_tells_lanes, test.walk()))


def _is_data(bound: Node, shift: Call) -> bool:
    """Made neither of the lane, nor of constants and the shift's distance."""
    names = (part for part in bound.walk() if isinstance(part, Identifier) and part.name not in shift.words)
    return not any(map(_tells_lanes, bound.walk())) and any(usual_value(name) is None for name in names)


@remembered(False)
def _tells_lanes(node: Node) -> bool:
    variable = variable_of(node)
    passed = passed_values(variable) if variable and is_parameter(variable) else []
    return _is_lane_test(node) or any(map(_tells_lanes, sources(node) or passed))
