"""Whether a shuffle without a width brings a value from the other half of the wavefront into a result."""

from itertools import islice

from hipest.checks.cpp.threads import WARP, is_thread_index, numbers_threads, sources, usual_value
from hipest.checks.cpp.wavefront import shuffle_operand, spans_wavefront, warp_words
from hipest.cpp.semantics.flow import conditions_of, follow
from hipest.cpp.semantics.functions import callees, definitions, is_kernel, passed_values
from hipest.cpp.semantics.loops import counter_values
from hipest.cpp.semantics.types import type_of
from hipest.cpp.semantics.values import value_of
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
    Member,
    Node,
    Subscript,
    Unary,
    VarDecl,
    remembered,
)

_MOST_PLACES = 150


def leaves_its_half(butterfly: Call) -> bool:
    """By a distance of 32 or more."""
    if not (distance := shuffle_operand(butterfly, 1)):
        return False
    loop, counter = butterfly.enclosing(Loop), variable_of(distance)
    steps = counter_values(loop, counter, usual_value) if loop and counter else []
    return max(steps or [usual_value(distance) or 0]) >= WARP


def stores_edge_lanes(call: Call) -> bool:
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
    is_shift = call.name in call.file.rules.words["shifts"] and spans_wavefront(call)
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
    names = function.file.nodes_in(function, warp_words(function.file.program))
    calls = filter(None, (name.called for name in names))
    reached = map(_edge_values, calls)
    return any(places is None or any(_is_result(place, function) for place in places) for places in reached)


def _is_result(value: Node, function: Node | None) -> bool:
    return isinstance(value.parent, Jump) and value.enclosing(FunctionDecl) is function


def is_lane_test(node: Node) -> bool:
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
        or variable.says("__shared__")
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
    return is_lane_test(node) or any(map(_tells_lanes, sources(node) or passed))
