"""Arithmetic that counts on 32 lanes, in code that works across 64. The number alone is never evidence."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.groups import unless_in_groups
from hipest.checks.cpp.threads import (
    WARP,
    counts_threads,
    is_wave_size,
    is_wavefront_lane,
    numbers_threads,
    usual_value,
)
from hipest.checks.cpp.wavefront import (
    Width,
    blame,
    shuffle_operand,
    spans_wavefront,
    warp_calls,
    warp_functions,
    width_used,
)
from hipest.cpp.file import CppFile
from hipest.cpp.semantics.functions import callers, function_of, is_kernel
from hipest.cpp.semantics.lookup import declaration
from hipest.cpp.semantics.types import type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import Binary, Block, FunctionDecl, Identifier, Node, Subscript, VarDecl

_DIVISORS = {"%": (WARP,), "/": (WARP,), "&": (WARP - 1, ~(WARP - 1), 2**WARP - WARP), ">>": (5,)}
_SIGNS = frozenset(_DIVISORS)
_HELPER_TOKENS = 40


@check("lane-arithmetic", "cub-warp-width", "warp-size-constant", "groups-of-32")
def lane_arithmetic(file: CppFile) -> Iterator[Hazard]:
    for function in warp_functions(file):
        yield from _divisions(
            function, "cub-warp-width" if width_used(function) == Width.LIBRARY else "lane-arithmetic"
        )
    for helper in _lane_helpers(file):
        yield from _divisions(helper, "lane-arithmetic")


def _divisions(function: Node, rule: str) -> Iterator[Hazard]:
    for node in function.file.nodes_in(function, _SIGNS):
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
    rules, function, array = number.file.rules, function_of(number), number.enclosing(VarDecl)
    is_named = isinstance(number, Identifier) and rules.patterns["block_constant"].fullmatch(number.name)
    is_mixed = (
        is_named
        and function
        and any(map(is_wave_size, number.file.nodes_in(function, rules.words["wave_size"])))
    )
    return bool(is_mixed) and not (array and array.bounds)


def _tests_a_bit(node: Binary) -> bool:
    """As in `bits[i / 32] >> (i % 32)`, where 32 is the width of a word."""
    statement = next((each for each in node.ancestors() if isinstance(each.parent, Block)), node)
    if not node.file.rules.words["votes"].isdisjoint(statement.words):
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
    for helper in file.functions_with(words, longest=_HELPER_TOKENS):
        if isinstance(helper, FunctionDecl) and not is_kernel(helper) and not _SIGNS.isdisjoint(helper.words):
            users = list(filter(None, map(function_of, callers(helper))))
            if any(map(width_used, users)) if users else any(warp_functions(file)):
                yield helper


@check("lane-arithmetic", "narrow-lane-bit", "warp-size-constant")
def last_lanes(file: CppFile) -> Iterator[Hazard]:
    """A lane of the real wavefront that is compared with 31, or picks one of 32 bits."""
    last = WARP - 1
    for function in warp_functions(file):
        for node in file.nodes_in(function, frozenset(["==", "!=", "<<"])):
            match node:
                case Binary("==" | "!="):
                    for lane in filter(is_wavefront_lane, node.parts):
                        if usual_value(node.other(lane)) == last:
                            yield blame(Hazard("lane-arithmetic", node, f"lane == {last}"), node.other(lane))
                case Binary("<<", bits, lane) if is_wavefront_lane(lane):
                    if type_of(bits).bits == WARP and value_of(bits) is not None:
                        yield Hazard("narrow-lane-bit", node, "1 << lane")
        for name in file.nodes_in(function, file.rules.words["broadcasts"]):
            call = name.called
            if (
                call
                and spans_wavefront(call)
                and (source := shuffle_operand(call, 1))
                and usual_value(source) == last
            ):
                yield blame(Hazard("lane-arithmetic", call, f"lane {last}"), source)


@check("warp-size-constant", "groups-of-32")
def warp_constants(file: CppFile) -> Iterator[Hazard]:
    """Constants whose name says that they are the warp size, in a file that uses the wavefront."""
    names = file.program.matching("warp_constant")
    if file.has(names) and (functions := list(warp_functions(file))):
        last_uses = {
            (file.body_number(at), file.text[at]): at for at in file.find_any(names) if file.is_live(at)
        }
        for name in map(file.node_at, last_uses.values()):
            if isinstance(name, Identifier) and usual_value(name) == WARP and declaration(name):
                hazard = blame(Hazard("warp-size-constant", name, name.name), name)
                own = [function for function in functions if function.holds(name)]
                yield unless_in_groups(hazard, *(own or functions))
