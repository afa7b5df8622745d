"""Reductions and scans whose shuffle distances stop at 16."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.groups import unless_in_groups
from hipest.checks.cpp.threads import WARP, named_parts, usual_value
from hipest.checks.cpp.wavefront import blame, shuffle_operand, spans_wavefront, warp_functions, width_used
from hipest.cpp.file import CppFile
from hipest.cpp.semantics.functions import callees, definitions
from hipest.cpp.semantics.lookup import declarations
from hipest.cpp.semantics.loops import counter_values
from hipest.cpp.semantics.values import value_given, value_of
from hipest.cpp.semantics.variables import initial_value, variable_of
from hipest.cpp.syntax.nodes import Call, Identifier, Loop, Node, VarDecl


@check("shuffle-loop", "warp-size-constant", "groups-of-32")
def short_shuffles(file: CppFile) -> Iterator[Hazard]:
    for function in warp_functions(file):
        shuffles = list(_shuffles(function))
        for call, distance in shuffles:
            yield from (unless_in_groups(hazard, function) for hazard in _short_loop(call, distance))
        steps = [
            (call, value_of(d)) for call, d in shuffles if call.name not in file.rules.words["broadcasts"]
        ]
        by_distance = {distance: call for call, distance in reversed(steps)}
        if {WARP // 2, WARP // 4} <= by_distance.keys() and WARP not in by_distance:
            hazard = Hazard("shuffle-loop", by_distance[WARP // 2], "unrolled shuffles")
            yield unless_in_groups(hazard, function)


def _shuffles(function: Node) -> Iterator[tuple[Call, Node]]:
    """Each shuffle across the wavefront with its distance. A project's wrapper ends in that argument."""
    file = function.file
    built_in = file.rules.words["shuffles"]
    for name in file.nodes_in(function, built_in | file.program.matching("shuffle")):
        call = name.parent
        if not (isinstance(name, Identifier) and isinstance(call, Call) and call.callee is name):
            continue
        if name.name in built_in:
            distance = shuffle_operand(call, 1) if spans_wavefront(call) else None
        else:
            spans = any(map(width_used, definitions(callees(call)))) or not declarations(name)
            distance = call.arguments[1] if spans and len(call.arguments) == 2 else None
        if distance:
            yield call, distance


def _short_loop(call: Call, distance: Node) -> Iterator[Hazard]:
    loops = [around for around in call.ancestors() if isinstance(around, Loop)]
    for counter in filter(None, map(variable_of, named_parts(distance))):
        for loop in loops:
            distances = {
                _distance_at(distance, counter, n) for n in counter_values(loop, counter, usual_value)
            }
            if (
                distances
                and None not in distances
                and max(d or 0 for d in distances) in (WARP // 2, WARP - 1)
            ):
                hazard, start = Hazard("shuffle-loop", loop, loop.keyword), initial_value(counter)
                yield blame(hazard, *filter(None, [start, loop.condition]))


def _distance_at(distance: Node, counter: VarDecl, value: int) -> int | None:
    return value_given(distance, lambda part: value if variable_of(part) is counter else None)
