"""Values with a bit for each lane: the masks of `*_sync` calls, and votes.

HIP's have 64 bits, and a call traps unless its mask is the active lanes.
"""

from collections.abc import Iterator
from typing import cast

from hipest.checks.check import Hazard
from hipest.checks.lanes.threads import WARP, WAVEFRONT, depends_on_thread, value_on
from hipest.checks.lanes.wavefront import lane_check, runs_as_one_warp
from hipest.cpp.macros import branch_of, expanded_calls, expansions, is_live
from hipest.cpp.program import CppFile, file_of
from hipest.cpp.semantics.flow import conditions_of, follow, receiving_type
from hipest.cpp.semantics.functions import function_of
from hipest.cpp.semantics.launches import launches_of
from hipest.cpp.semantics.meaning import callees, declared_type, is_type, type_of
from hipest.cpp.semantics.spaces import is_kernel
from hipest.cpp.semantics.type import UNKNOWN, common
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import Binary, Call, Cast, Conditional, FunctionDecl, Node, Unary, remembered

_WAVEFRONTS_TRIED = 4
_UNDECIDED = cast(bool | None, None)
_ALL_OF_A_WARP = (1 << WARP) - 1


@lane_check(
    "narrow-mask", "unknown-mask", "half-mask", "full-mask", "possible-full-mask", "full-mask-barrier"
)
def lane_masks(file: CppFile) -> Iterator[Hazard]:
    for call in expanded_calls(file, file.rules.words["masked"]):
        if (mask := call.argument(0)) and not any(_takes(own, call) for own in _overloads(call)):
            yield from (Hazard(rule, call, call.name) for rule in _faults(call, mask))


def _overloads(call: Call) -> list[FunctionDecl]:
    """The project's own, unless they are written for the AMD build: those are shims, and earn `ported`."""
    found = (each for each in callees(call) if is_live(each))
    return [each for each in found if not branch_of(each) or not file_of(each).unit.sees_hip]


def _takes(overload: FunctionDecl, call: Call) -> bool:
    """One for a type such as `at::Half` leaves every other type to HIP's."""
    value = call.argument(1)
    if value is None or call.name not in call.rules.words["shuffles"]:
        return True
    wanted = declared_type(overload.parameters[1]) if len(overload.parameters) > 1 else UNKNOWN
    return not wanted or wanted.name == type_of(value).name


def _faults(call: Call, mask: Node) -> Iterator[str]:
    bits = common(type_of(mask), type_of(mask)).bits
    if bits != WAVEFRONT:
        yield "narrow-mask" if bits else "unknown-mask"
    elif expansions(call):
        return  # the project's own macro may drop the mask
    elif value_of(mask) == 2**WARP - 1:
        yield "half-mask"
    elif value_of(mask) in (-1, 2**WAVEFRONT - 1):
        if call.name in call.rules.words["warp_barriers"]:
            yield "full-mask-barrier"
        yield from _idle_lanes(call)


def _idle_lanes(call: Call) -> Iterator[str]:
    splits = {_splits_a_wavefront(test) for test in conditions_of(call) if depends_on_thread(test)}
    if True in splits or _has_a_partial_wavefront(call.enclosing(FunctionDecl)):
        yield "full-mask"
    elif None in splits:
        yield "possible-full-mask"


@remembered(_UNDECIDED)
def _splits_a_wavefront(test: Node) -> bool | None:
    """None if that hangs on values that the source does not show."""
    for first in range(0, _WAVEFRONTS_TRIED * WAVEFRONT, WAVEFRONT):
        outcomes = {value_on(WAVEFRONT, first + lane)(test) for lane in (0, 1, WARP - 1, WARP, WAVEFRONT - 1)}
        if None in outcomes:
            return None
        if len({bool(outcome) for outcome in outcomes}) > 1:
            return True
    return False


def _has_a_partial_wavefront(function: FunctionDecl | None) -> bool:
    launches = launches_of(function) if function and is_kernel(function) else None
    return any((launch.threads(value_on(WAVEFRONT)) or 0) % WAVEFRONT for launch in launches or ())


@lane_check("truncated-vote")
def truncated_votes(file: CppFile) -> Iterator[Hazard]:
    for call in expanded_calls(file, file.rules.words["votes"]):
        if expansions(call):
            continue
        places = list(follow([call], _carries, until=_is_cut))
        function = function_of(call)
        if any(map(_takes_upper_half, places)) or (function and runs_as_one_warp(function)):
            continue
        for place in filter(_is_cut, places):
            counter = _counter_of(place)
            at = counter or (call if place.holds(call) and place.run is call.run else place)
            yield Hazard("truncated-vote", at, counter.name if counter else _name(at, call))


def _name(place: Node, vote: Call) -> str:
    return getattr(place, "name", "") or vote.name


def _carries(vote: Node) -> bool:
    """Whether the expression around a vote still has a bit for each lane."""
    match user := vote.parent:
        case Binary("&"):
            constant = value_of(user.other(vote))
            return constant is None or not 0 <= constant < _ALL_OF_A_WARP
        case Binary("|" | "^") | Unary("~") | Cast():
            return True
        case Conditional(condition):
            return vote is not condition
    return isinstance(user, Call) and is_type(user.callee)


def _is_cut(vote: Node) -> bool:
    user, call = vote.parent, vote.call
    if isinstance(user, Binary) and user.sign in ("==", "!="):
        return value_of(user.other(vote)) == _ALL_OF_A_WARP
    if call and call.name in call.rules.words["bit_atomics"]:
        return type_of(call.arguments[0]).pointee().bits == WARP
    kept_as = receiving_type(vote)
    return bool(_counter_of(vote)) or (
        kept_as.is_integer and kept_as.name != "bool" and kept_as.bits != 2 * WARP
    )


def _counter_of(vote: Node) -> Call | None:
    call = vote.call
    return (
        call if call and call.name in call.rules.words["narrow_bit_calls"] and not expansions(call) else None
    )


def _takes_upper_half(vote: Node) -> bool:
    """Then the lower half, cut off on its own, loses nothing."""
    user = vote.parent
    return (
        isinstance(user, Binary) and user.sign == ">>" and user.left is vote and value_of(user.right) == WARP
    )
