"""Values with a bit for each lane: the masks of `*_sync` calls, and votes.

HIP's have 64 bits, and a call traps unless its mask is the active lanes.
"""

from collections.abc import Iterator

from hipest.checks.check import Hazard
from hipest.checks.lanes.wavefront import lane_check, runs_as_one_warp
from hipest.cpp.lanes.analysis import leaves_lanes_idle
from hipest.cpp.lanes.threads import WARP, WAVEFRONT
from hipest.cpp.macros import branch_of, expanded_calls, expansions, is_live
from hipest.cpp.program import CppFile, file_of
from hipest.cpp.semantics.flow import follow, receiving_type
from hipest.cpp.semantics.functions import function_of
from hipest.cpp.semantics.meaning import callees, declared_type, is_type, type_of
from hipest.cpp.semantics.type import UNKNOWN, common
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import Binary, Call, Cast, Conditional, FunctionDecl, Node, Unary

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


def _bits(mask: Node) -> int | None:
    return common(type_of(mask), type_of(mask)).bits


def is_for_32_bits(call: Call) -> bool:
    """Whether a call of HIP's has a narrow mask, or gives a vote that is cut."""
    words = call.rules.words
    is_narrow = call.name in words["masked"] and any(_bits(mask) == WARP for mask in call.arguments[:1])
    return (is_narrow and not (expansions(call) or callees(call))) or (
        call.name in words["votes"] and bool(_cuts(call))
    )


def _faults(call: Call, mask: Node) -> Iterator[str]:
    if (bits := _bits(mask)) != WAVEFRONT:
        yield "narrow-mask" if bits else "unknown-mask"
    elif expansions(call):
        return  # the project's own macro may drop the mask
    elif value_of(mask) == 2**WARP - 1:
        yield "half-mask"
    elif value_of(mask) in (-1, 2**WAVEFRONT - 1):
        if call.name in call.rules.words["warp_barriers"]:
            yield "full-mask-barrier"
        # A macro is judged where it is used.
        if (
            call.enclosing(FunctionDecl)
            and is_live(call)
            and (is_partial := leaves_lanes_idle(mask)) is not False
        ):
            yield "full-mask" if is_partial else "possible-full-mask"


@lane_check("truncated-vote")
def truncated_votes(file: CppFile) -> Iterator[Hazard]:
    for call in expanded_calls(file, file.rules.words["votes"]):
        for place in _cuts(call):
            counter = _counter_of(place)
            at = counter or (call if place.holds(call) and place.run is call.run else place)
            yield Hazard("truncated-vote", at, counter.name if counter else _name(at, call))


def _cuts(vote: Call) -> list[Node]:
    """The places where it loses its upper half."""
    places, function = (
        [] if expansions(vote) else list(follow([vote], _carries, until=_is_cut)),
        function_of(vote),
    )
    if any(map(_takes_upper_half, places)) or (function and runs_as_one_warp(function)):
        return []
    return list(filter(_is_cut, places))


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
    if isinstance(user, Binary) and user.sign in ("&", "&=") and _bits(user.other(vote)) == WARP:
        return _chooses_lanes(user.other(vote))
    if call and call.name in call.rules.words["bit_atomics"]:
        return type_of(call.arguments[0]).pointee().bits == WARP
    kept_as = receiving_type(vote)
    return bool(_counter_of(vote)) or (
        kept_as.is_integer and kept_as.name != "bool" and kept_as.bits != 2 * WARP
    )


def _chooses_lanes(mask: Node) -> bool:
    """A mask of 32 bits that is all ones, or is worked out. Another constant is meant for the first lanes."""
    return value_of(mask) in (None, _ALL_OF_A_WARP)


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
