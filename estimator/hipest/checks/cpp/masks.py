"""The lane masks of `*_sync` calls. HIP wants 64 bits, and traps unless they are the active lanes."""

from collections.abc import Iterator
from typing import cast

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.threads import WARP, WAVEFRONT, depends_on_thread, value_on
from hipest.cpp.file import CppFile
from hipest.cpp.macros import expansions, position
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import callees, is_kernel
from hipest.cpp.semantics.launches import launches_of
from hipest.cpp.semantics.type import UNKNOWN, common
from hipest.cpp.semantics.types import declared_type, type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import Call, FunctionDecl, Node, remembered

_WAVEFRONTS_TRIED = 4
_UNDECIDED = cast(bool | None, None)


@check("narrow-mask", "unknown-mask", "half-mask", "full-mask", "possible-full-mask", "full-mask-barrier")
def lane_masks(file: CppFile) -> Iterator[Hazard]:
    for call in file.calls(file.rules.words["masked"], expanded=True):
        if (mask := call.argument(0)) and not any(_takes(own, call) for own in _overloads(call)):
            yield from (Hazard(rule, call, call.name) for rule in _faults(call, mask))


def _overloads(call: Call) -> list[FunctionDecl]:
    """The project's own, unless they are written for the AMD build: those are shims, and earn `ported`."""
    found = (each for each in callees(call) if each.file.is_live(position(each)))
    return [each for each in found if not each.file.branch(position(each)) or not each.file.unit.sees_hip]


def _takes(overload: FunctionDecl, call: Call) -> bool:
    """One for a type such as `at::Half` leaves every other type to HIP's."""
    value = call.argument(1)
    if value is None or call.name not in call.file.rules.words["shuffles"]:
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
        if call.name in call.file.rules.words["warp_barriers"]:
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
