"""A lane of the real wavefront, used with a stride or an array that was made for 32."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.threads import (
    WARP,
    depends_on_thread,
    is_thread_index,
    is_wavefront_lane,
    sources,
    usual_value,
)
from hipest.checks.cpp.wavefront import blame, runs_as_one_warp, warp_functions
from hipest.cpp.file import CppFile
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import function_of, passed_values
from hipest.cpp.semantics.loops import is_step
from hipest.cpp.semantics.types import type_of
from hipest.cpp.semantics.variables import changes, is_parameter, variable_of
from hipest.cpp.syntax.nodes import Binary, FunctionDecl, Loop, Node, Subscript

_DEEPEST_CALL = 3
_LANE_BITS = 5


@check("lane-stride", "lane-indexed-array", "warp-size-constant")
def strides_and_arrays(file: CppFile) -> Iterator[Hazard]:
    words = file.rules.words["wave_size"] | file.rules.words["lane_index"]
    for node in _candidates(file) if file.sees(words) else ():
        if isinstance(node, Binary) and (stride := _stride(node)) and not _is_guarded(node):
            yield blame(Hazard("lane-stride", node, f"stride {WARP}"), stride)
        if isinstance(node, Subscript) and is_wavefront_lane(node.index) and not _is_guarded(node):
            yield from _short_arrays(node.array)


def _candidates(file: CppFile) -> Iterator[Node]:
    """A helper may be given its lane by its callers, and have no word of warps in it."""
    for function in warp_functions(file):
        yield from file.nodes_in(function, frozenset(["+=", "+", "["]))
    for masking in _masking_functions(file):
        yield from file.nodes_in(masking, frozenset("["))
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
    for lane in filter(is_wavefront_lane, node.parts) if node.sign == "+" else ():
        product = node.other(lane)
        if isinstance(product, Binary) and product.sign == "*":
            return next((factor for factor in product.parts if usual_value(factor) == WARP), None)
        if isinstance(product, Binary) and product.sign == "<<" and usual_value(product.right) == _LANE_BITS:
            return product.right
    return None


def _starts_at_lane(start: Node) -> bool:
    if isinstance(start, Binary) and start.sign == "+":
        return any(map(_starts_at_lane, start.parts))
    return is_wavefront_lane(start)


def _short_arrays(array: Node, depth: int = _DEEPEST_CALL) -> Iterator[Hazard]:
    """Also those passed for a pointer. One more than 32 is the usual padding against bank conflicts."""
    variable = variable_of(array)
    if variable and is_parameter(variable) and not variable.bounds:
        for passed in passed_values(variable) if depth and not changes(variable) else ():
            user = passed.enclosing(FunctionDecl)
            yield from [] if user and runs_as_one_warp(user) else _short_arrays(passed, depth - 1)
    elif type_of(array).bounds[:1] in ((WARP,), (WARP + 1,)):
        yield Hazard("lane-indexed-array", variable or array, variable.name if variable else array.spelling)


def _is_guarded(node: Node) -> bool:
    """Whether a test of the thread's number may keep the upper lanes away."""
    own = node.enclosing(Loop)
    tests = (test for test in conditions_of(node) if not (own and test is own.condition))
    parts = (part for test in tests for part in test.walk() if isinstance(part, Binary))
    return any(part.sign in ("<", "<=", ">", ">=") and _limits_the_lane(part) for part in parts)


def _limits_the_lane(test: Binary) -> bool:
    """A test of an index against the size of the data does not."""
    return any(
        is_wavefront_lane(side)
        or is_thread_index(side)
        or (depends_on_thread(side) and usual_value(test.other(side)) is not None)
        for side in test.parts
    )
