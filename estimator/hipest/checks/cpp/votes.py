"""Votes, which have a bit for each lane, kept or counted in 32 bits."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.threads import WARP
from hipest.checks.cpp.wavefront import runs_as_one_warp
from hipest.cpp.file import CppFile
from hipest.cpp.macros import expansions
from hipest.cpp.semantics.flow import follow, receiving_type
from hipest.cpp.semantics.functions import function_of
from hipest.cpp.semantics.types import is_type, type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import Binary, Call, Cast, Conditional, Node, Unary

_ALL_OF_A_WARP = (1 << WARP) - 1


@check("truncated-vote")
def truncated_votes(file: CppFile) -> Iterator[Hazard]:
    for call in file.calls(file.rules.words["votes"], expanded=True):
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
    if call and call.name in call.file.rules.words["bit_atomics"]:
        return type_of(call.arguments[0]).pointee().bits == WARP
    kept_as = receiving_type(vote)
    return bool(_counter_of(vote)) or (
        kept_as.is_integer and kept_as.name != "bool" and kept_as.bits != 2 * WARP
    )


def _counter_of(vote: Node) -> Call | None:
    call = vote.call
    return (
        call
        if call and call.name in call.file.rules.words["narrow_bit_calls"] and not expansions(call)
        else None
    )


def _takes_upper_half(vote: Node) -> bool:
    """Then the lower half, cut off on its own, loses nothing."""
    user = vote.parent
    return (
        isinstance(user, Binary) and user.sign == ">>" and user.left is vote and value_of(user.right) == WARP
    )
