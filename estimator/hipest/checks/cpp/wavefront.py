"""What the checks of lanes share: which code works across the whole wavefront.

Code that keeps to groups of 32 does not: it shuffles with a width, and takes its own half of a vote.
"""

from collections.abc import Iterator
from enum import IntEnum

from hipest.checks.cpp.check import Hazard, once
from hipest.checks.cpp.reductions import is_group_reduction
from hipest.checks.cpp.threads import WARP, is_wave_size, named_parts, numbers_threads, sources, usual_value
from hipest.checks.guards.harmless import is_passed_by
from hipest.cpp.file import CppFile
from hipest.cpp.macros import as_written, expansions, position
from hipest.cpp.program import Program
from hipest.cpp.semantics.flow import conditions_of, follow
from hipest.cpp.semantics.functions import callees, definitions, is_kernel
from hipest.cpp.semantics.launches import launches_of
from hipest.cpp.semantics.lookup import declaration, declarations
from hipest.cpp.semantics.types import named_type
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import (
    Binary,
    Call,
    Cast,
    FunctionDecl,
    Identifier,
    InitList,
    MacroDecl,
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
    direct |= program.macros_using(direct) | program.aliases_of(lists["warp_classes"])
    near = direct | program.functions_using(direct)
    return near | program.functions_using(near - direct)


def shuffle_operand(call: Call, number: int) -> Node | None:
    """Counted after the mask: 1 is the distance or lane, and 2 the width."""
    return call.argument(number + (call.name in call.file.rules.words["masked"]))


def spans_wavefront(call: Call) -> bool:
    """For a call of HIP's. One that a macro of the project's replaces is judged by what replaces it."""
    words = call.file.rules.words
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
        return not users or not all(takes_own_half(place) or _is_mask(place) for place in users)
    return True


def _is_operand(vote: Node) -> bool:
    user = vote.parent
    return not (isinstance(user, VarDecl | Cast) or (isinstance(user, Binary) and user.sign == "="))


def _is_mask(vote: Node) -> bool:
    call = vote.call
    return call is not None and call.name in call.file.rules.words["masked"] and call.arguments[0] is vote


def takes_own_half(vote: Node) -> bool:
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
    found, file = Width.NOTHING, function.file
    is_compiled = file.is_live(position(function))
    for name in file.nodes_in(function, warp_words(file.program)):
        if isinstance(name, Identifier) and file.is_live(position(name)) == is_compiled:
            found = max(found, width_of_name(name))
        if found == Width.OPERATION:
            break
    return found


def width_of_name(name: Identifier) -> Width:
    rules, call = name.file.rules, name.parent
    is_called = isinstance(call, Call) and call.callee is name
    if name.name in warp_calls(name.file.program):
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
        is_used and name.name in name.file.program.matching("warp_operation") and name.name not in rules.names
    )
    is_opaque = all(isinstance(each, FunctionDecl) for each in declarations(name))
    return Width.OPERATION if is_named and is_opaque else Width.NOTHING


def warp_functions(file: CppFile) -> Iterator[FunctionDecl | MacroDecl]:
    """The file's functions and macros that use the wavefront."""
    for function in file.functions_with(warp_words(file.program)):
        if width_used(function) and not runs_as_one_warp(function) and not _reduces_by_halves(function):
            yield function


@remembered(False)
def _reduces_by_halves(function: Node) -> bool:
    """A kernel whose only use of the wavefront is reductions that come out right in lanes 0 and 32."""
    if not (isinstance(function, FunctionDecl) and is_kernel(function)):
        return False
    names = function.file.nodes_in(function, warp_words(function.file.program))
    return all(
        not is_wave_size(name)
        and (not (isinstance(name, Identifier) and width_of_name(name)) or is_group_reduction(name.called))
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


def is_chosen_by_wave_size(node: Node) -> bool:
    """Whether an `#if` or an `if` around it asks for the wave size."""
    file, is_switch = node.file, node.file.rules.patterns["wave_switch"].search
    branches = file.unit.facts.branches
    number = node.place.branch if isinstance(node, MacroDecl) and node.place else file.branch(position(node))
    while number:
        if any(map(is_switch, branches[number].condition)):
            return True
        number = branches[number].previous or branches[number].parent
    tests = (test for test in conditions_of(node, early_exits=False) if isinstance(test, Binary))
    return any(is_wave_size(side) and value_of(test.other(side)) for test in tests for side in test.parts)


def blame(hazard: Hazard, *numbers: Node) -> Hazard:
    """The named constant that the 32 in `numbers` comes from, if any: one edit there mends all its uses."""
    if not isinstance(hazard.at, Node) or not hazard.at.file.is_live(position(hazard.at)):
        return hazard
    if is_chosen_by_wave_size(hazard.at) or is_passed_by(hazard.at.file, position(hazard.at)):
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
        if not (name and declared and declared.file.unit.sized):
            break
        hazard = Hazard("warp-size-constant", declared, declared.name)
        numbers = tuple(sources(name))
    return hazard
