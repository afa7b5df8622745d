"""Reductions over 32 lanes that need no width: the first lane of a group takes nothing from the next."""

from hipest.checks.cpp.threads import WARP, numbers_threads, sources
from hipest.cpp.semantics.loops import counter_values
from hipest.cpp.semantics.types import type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import is_local, is_parameter, uses, variable_of
from hipest.cpp.syntax.nodes import ASSIGNMENTS, Binary, Call, If, Loop, Member, Node, VarDecl


def is_group_reduction(call: Call | None) -> bool:
    """A shuffle in a loop whose distances add up to at most 31, and whose results only first lanes read."""
    if call is None or call.name not in call.file.rules.words["reducing_shuffles"]:
        return False
    loop, distance = call.enclosing(Loop), call.argument(1 + (call.name in call.file.rules.words["masked"]))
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
    words = call.file.rules.words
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
