"""Code that gives its shuffles no width, and still keeps to groups of 32 lanes.

An xor of less than 32 stays in its half of the wavefront. A shift up or down leaves its half only in the
lanes where CUDA's has no source either. That does no harm if a test of the lane decides who takes the result.
"""

from collections.abc import Iterator
from enum import IntEnum

from hipest.checks.cpp.check import Hazard, once
from hipest.checks.cpp.edges import is_lane_test, leaves_its_half, stores_edge_lanes
from hipest.checks.cpp.threads import is_wave_size
from hipest.checks.cpp.wavefront import (
    is_launched_by_wave_size,
    spans_wavefront,
    warp_calls,
    warp_words,
    width_of_name,
    width_used,
)
from hipest.cpp.macros import expansions, position
from hipest.cpp.program import Program
from hipest.cpp.semantics.functions import callees, callers, definitions, function_of, is_kernel
from hipest.cpp.syntax.nodes import FunctionDecl, Identifier, MacroDecl, Node, remembered

_SIGNS = frozenset(["%", "&", "=="])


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
        program, name = function.file.program, frozenset([function.name])
        for file in map(program.file, program.holders(name)):
            yield from (user for user in file.functions_with(name) if not user.is_same(function))


@once
def _words(program: Program) -> frozenset[str]:
    """With PTX, which may read the lane's number, and with the functions that hold any."""
    assembly = program.rules.words["asm"]
    return warp_words(program) | assembly | program.functions_using(assembly)


@remembered(Crossing.NEVER)
def _crossing(function: Node) -> Crossing:
    """Of a function or macro, itself or through what it calls."""
    file, found = function.file, Crossing.NEVER
    if file.has(file.rules.words["asm"]) and any(map(file.rules.patterns["lane_ptx"].search, function.words)):
        return Crossing.ANYWHERE
    for name in file.nodes_in(function, _words(file.program)):
        if isinstance(name, Identifier) and file.is_live(position(name)):
            found = max(found, _crossing_at(name))
        if found == Crossing.ANYWHERE:
            break
    return found


def _crossing_at(name: Identifier) -> Crossing:
    words, call = name.file.rules.words, name.called
    if is_wave_size(name):
        return Crossing.ANYWHERE
    if call and name.name in warp_calls(name.file.program):
        if not spans_wavefront(call) or (name.name in words["butterflies"] and not leaves_its_half(call)):
            return Crossing.NEVER
        is_harmless = name.name in words["shifts"] and not stores_edge_lanes(call)
        return Crossing.AT_THE_EDGE if is_harmless else Crossing.ANYWHERE
    if call and (found := definitions(callees(call))):
        crossing = max(map(_crossing, found))
        return Crossing.ANYWHERE if crossing == Crossing.AT_THE_EDGE and stores_edge_lanes(call) else crossing
    return Crossing.ANYWHERE if width_of_name(name) and not expansions(call or name) else Crossing.NEVER


@remembered(False)
def _picks_lanes(function: Node) -> bool:
    """Whether it, or a warp function that it calls, tells the lanes of a group apart."""
    file = function.file
    if any(map(is_lane_test, file.nodes_in(function, _SIGNS))):
        return True
    calls = filter(None, (name.called for name in file.nodes_in(function, warp_words(file.program))))
    return any(_picks_lanes(callee) for call in calls for callee in definitions(callees(call)))
