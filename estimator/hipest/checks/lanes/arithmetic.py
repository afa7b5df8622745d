"""Indices, strides and shuffle distances that count on 32 lanes, in code that works across 64.

The number alone is never evidence.
"""

from collections.abc import Iterator
from itertools import chain

from hipest.checks.check import Hazard
from hipest.checks.lanes.wavefront import (
    Width,
    blame,
    lane_check,
    runs_as_one_warp,
    unless_in_groups,
    warp_functions,
    width_used,
)
from hipest.cpp.lanes.analysis import is_for_lower_lanes
from hipest.cpp.lanes.threads import (
    LANE_BITS,
    WARP,
    chosen_sizes,
    counts_threads,
    is_thread_index,
    is_wave_size,
    is_wavefront_lane,
    named_parts,
    numbers_threads,
    shuffle_operand,
    sources,
    spans_wavefront,
    usual_value,
    warp_calls,
)
from hipest.cpp.macros import nodes_in, position
from hipest.cpp.program import CppFile, file_of
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import callers, definitions, function_of, passed_values
from hipest.cpp.semantics.meaning import callees, declarations, type_of
from hipest.cpp.semantics.spaces import device_functions_with, is_kernel
from hipest.cpp.semantics.values import bounds_of, counter_values, is_step, value_given, value_of
from hipest.cpp.semantics.variables import changes, initial_value, is_parameter, variable_of
from hipest.cpp.syntax.nodes import (
    Binary,
    Block,
    Call,
    FunctionDecl,
    Identifier,
    Loop,
    Node,
    Subscript,
    VarDecl,
)
from hipest.util.graph import reached

_DIVISORS = {"%": (WARP,), "/": (WARP,), "&": (WARP - 1, ~(WARP - 1), 2**WARP - WARP), ">>": (5,)}
_SIGNS = frozenset(_DIVISORS)
_HELPER_TOKENS = 40


@lane_check("lane-arithmetic", "cub-warp-width", "warp-size-constant", "groups-of-32")
def lane_arithmetic(file: CppFile) -> Iterator[Hazard]:
    for function in warp_functions(file):
        yield from _divisions(
            function, "cub-warp-width" if width_used(function) == Width.LIBRARY else "lane-arithmetic"
        )
    for helper in _lane_helpers(file):
        yield from _divisions(helper, "lane-arithmetic")


def _divisions(function: Node, rule: str) -> Iterator[Hazard]:
    for node in nodes_in(function, _SIGNS):
        if isinstance(node, Binary) and (divisor := _divisor(node)) and not _tests_a_bit(node):
            hazard = Hazard(rule, node, f"thread index {node.sign} {_DIVISORS[node.sign][0]}")
            yield unless_in_groups(blame(hazard, divisor), function)


def _divisor(node: Binary) -> Node | None:
    """The operand that splits the thread index, or the size of the block, into warps."""
    for divisor in (node.right, node.left) if node.sign == "&" else (node.right,):
        if usual_value(divisor) in _DIVISORS.get(node.sign, ()):
            number = node.other(divisor)
            if numbers_threads(number) or (node.sign in ("/", ">>") and _is_block_size(number)):
                return divisor
    return None


def _is_block_size(number: Node) -> bool:
    """A constant counts only beside the real wave size. An array that is sized by it is merely too large."""
    if counts_threads(number):
        return True
    rules, function, array = number.rules, function_of(number), number.enclosing(VarDecl)
    is_named = isinstance(number, Identifier) and rules.patterns["block_constant"].fullmatch(number.name)
    is_mixed = is_named and function and any(map(is_wave_size, nodes_in(function, rules.words["wave_size"])))
    return bool(is_mixed) and not (array and array.bounds)


def _tests_a_bit(node: Binary) -> bool:
    """As in `bits[i / 32] >> (i % 32)`, where 32 is the width of a word."""
    statement = next((each for each in node.ancestors() if isinstance(each.parent, Block)), node)
    if not node.rules.words["votes"].isdisjoint(statement.words):
        return False
    parts = [part for part in statement.walk() if isinstance(part, Binary) and part.sign in _DIVISORS]
    picks_word = any(p.sign in ("/", ">>") and isinstance(p.parent, Subscript) and _divisor(p) for p in parts)
    shifts = [p.parent for p in parts if p.sign in ("%", "&") and _divisor(p)]
    return picks_word and any(isinstance(shift, Binary) and shift.sign in ("<<", ">>") for shift in shifts)


def _lane_helpers(file: CppFile) -> Iterator[FunctionDecl]:
    """Small functions that number lanes for code which uses the wavefront."""
    words = file.rules.words["thread_index"]
    if not file.sees(warp_calls(file.program)):
        return
    for helper in device_functions_with(file, words):
        if not isinstance(helper, FunctionDecl) or is_kernel(helper):
            continue
        if helper.stop - (helper.parent or helper).first <= _HELPER_TOKENS + 1 and not _SIGNS.isdisjoint(
            helper.words
        ):
            users = list(filter(None, map(function_of, callers(helper))))
            if any(map(width_used, users)) if users else any(warp_functions(file)):
                yield helper


@lane_check("lane-arithmetic", "narrow-lane-bit", "warp-size-constant")
def last_lanes(file: CppFile) -> Iterator[Hazard]:
    """A lane of the real wavefront that is compared with 31, or picks one of 32 bits."""
    for function in warp_functions(file):
        yield from _last_lanes(function)


def _last_lanes(function: Node) -> Iterator[Hazard]:
    last = WARP - 1
    for node in nodes_in(function, frozenset(["==", "!=", "<<"])):
        match node:
            case Binary("==" | "!="):
                for lane in filter(is_wavefront_lane, node.parts):
                    if usual_value(node.other(lane)) == last:
                        yield blame(Hazard("lane-arithmetic", node, f"lane == {last}"), node.other(lane))
            case Binary("<<", bits, lane) if is_wavefront_lane(lane):
                if type_of(bits).bits == WARP and value_of(bits) is not None:
                    yield Hazard("narrow-lane-bit", node, "1 << lane")
    for name in nodes_in(function, function.rules.words["broadcasts"]):
        call = name.called
        if (
            call
            and spans_wavefront(call)
            and (source := shuffle_operand(call, 1))
            and usual_value(source) == last
        ):
            yield blame(Hazard("lane-arithmetic", call, f"lane {last}"), source)


@lane_check("lane-stride", "lane-indexed-array", "warp-size-constant")
def strides_and_arrays(file: CppFile) -> Iterator[Hazard]:
    """A lane of the real wavefront, used with a stride or an array that was made for 32."""
    words = file.rules.words["wave_size"] | file.rules.words["lane_index"] | chosen_sizes(file.program)
    if not file.sees(words):
        return
    for node in _candidates(file):
        if isinstance(node, Binary) and (stride := _stride(node)) and _takes_upper_lanes(node):
            yield blame(Hazard("lane-stride", node, f"stride {WARP}"), stride)
        if isinstance(node, Subscript) and is_wavefront_lane(node.index):
            yield from (each for each in _short_arrays(node.array) if _takes_upper_lanes(node.index))


def _takes_upper_lanes(node: Node) -> bool:
    """A bound on the lane that only the launch fixes, as the number of warps, is taken to keep them away."""
    own = node.enclosing(Loop)
    tests = (
        part for test in conditions_of(node) if not (own and test is own.condition) for part in test.walk()
    )
    bounds = (test for test in tests if isinstance(test, Binary) and test.sign in ("<", "<="))
    lanes = (test for test in bounds if is_wavefront_lane(test.left) or is_thread_index(test.left))
    return all(value_of(test.right) is not None for test in lanes) and not is_for_lower_lanes(node)


def _candidates(file: CppFile) -> Iterator[Node]:
    """A helper may be given its lane by its callers, and have no word of warps in it."""
    for function in warp_functions(file):
        yield from nodes_in(function, frozenset(["+=", "+", "["]))
    for masking in _masking_functions(file):
        yield from nodes_in(masking, frozenset("["))
    for step in filter(None, map(file.node_at, file.find("+=", str(WARP)) + file.find("+", str(WARP), ")"))):
        if (helper := function_of(step)) and not runs_as_one_warp(helper):
            yield step


def _masking_functions(file: CppFile) -> Iterator[Node]:
    """Those that number lanes by `& (warpSize - 1)`."""
    masks = (at for name in file.rules.words["wave_size"] for at in file.find("&", "(", name, "-"))
    return (each for each in map(file.function_at, masks) if each and not runs_as_one_warp(each))


def _stride(node: Binary) -> Node | None:
    """The 32 of `for (i = lane; ...; i += 32)`, or of `row * 32 + lane`."""
    if is_step(node):
        is_stride = node.enclosing(Loop) and usual_value(node.right) == WARP
        return node.right if is_stride and any(map(_starts_at_lane, sources(node.left))) else None
    if node.sign != "+":
        return None
    for lane in filter(is_wavefront_lane, node.parts):
        product = node.other(lane)
        product = product.right if isinstance(product, Binary) and product.sign == "+" else product
        if isinstance(product, Binary) and product.sign == "*":
            return next((factor for factor in product.parts if usual_value(factor) == WARP), None)
        if isinstance(product, Binary) and product.sign == "<<" and usual_value(product.right) == LANE_BITS:
            return product.right
    return None


def _starts_at_lane(start: Node) -> bool:
    if isinstance(start, Binary) and start.sign == "+":
        return any(map(_starts_at_lane, start.parts))
    return is_wavefront_lane(start)


def _short_arrays(array: Node) -> Iterator[Hazard]:
    """Also those passed for a pointer. One more than 32 is the usual padding against bank conflicts."""
    for each in sorted(reached([array], _passed_for), key=position):
        if bounds_of(type_of(each))[:1] in ([WARP], [WARP + 1]):
            variable = variable_of(each)
            yield Hazard("lane-indexed-array", variable or each, variable.name if variable else each.spelling)


def _passed_for(pointer: Node) -> Iterator[Node]:
    variable = variable_of(pointer)
    if variable and is_parameter(variable) and not variable.bounds and not changes(variable):
        for passed in passed_values(variable):
            if not ((user := passed.enclosing(FunctionDecl)) and runs_as_one_warp(user)):
                yield passed


@lane_check("shuffle-loop", "warp-size-constant", "groups-of-32")
def short_shuffles(file: CppFile) -> Iterator[Hazard]:
    for function in warp_functions(file):
        yield from _short_shuffles(function)


def _short_shuffles(function: Node) -> Iterator[Hazard]:
    shuffles = list(_shuffles(function))
    for call, distance in shuffles:
        yield from (unless_in_groups(hazard, function) for hazard in _short_loop(call, distance))
    steps = [
        (call, value_of(d)) for call, d in shuffles if call.name not in function.rules.words["broadcasts"]
    ]
    by_distance = {distance: call for call, distance in reversed(steps)}
    if {WARP // 2, WARP // 4} <= by_distance.keys() and WARP not in by_distance:
        hazard = Hazard("shuffle-loop", by_distance[WARP // 2], "unrolled shuffles")
        yield unless_in_groups(hazard, function)


def _shuffles(function: Node) -> Iterator[tuple[Call, Node]]:
    """Each shuffle across the wavefront with its distance. A project's wrapper ends in that argument."""
    file = file_of(function)
    built_in = file.rules.words["shuffles"]
    for name in nodes_in(function, built_in | file.program.matching("shuffle")):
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


def counts_on_32(function: Node) -> bool:
    """Whether one of these rules has a manual site in a function."""
    if not width_used(function) or runs_as_one_warp(function):
        return False
    found = chain(_divisions(function, "lane-arithmetic"), _last_lanes(function), _short_shuffles(function))
    return any(hazard.rule != "groups-of-32" for hazard in found)
