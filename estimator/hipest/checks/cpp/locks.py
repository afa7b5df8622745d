"""Spin locks that the lanes of one wavefront compete for."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.threads import depends_on_thread
from hipest.cpp.file import CppFile
from hipest.cpp.macros import position
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import space_at
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import changes, variable_of
from hipest.cpp.syntax.nodes import Binary, Call, Identifier, Loop, Node, Unary


@check("spin-lock")
def spin_locks(file: CppFile) -> Iterator[Hazard]:
    for call in file.calls(file.rules.words["lock_calls"]):
        loop, value = spinning_loop(call), call.argument(1)
        if (
            loop
            and value
            and _is_fixed(value)
            and _only_waits(loop, call)
            and not _moves(call.arguments[0], loop)
        ):
            yield Hazard("spin-lock", call, call.name)
    for name in file.nodes(file.rules.words["try_locks"], spaces=("device", "both", "unknown")):
        if name.called and spinning_loop(name.called) and may_run_on_the_device(name):
            yield Hazard("spin-lock", name.called, name.called.name)


def spinning_loop(attempt: Call) -> Loop | None:
    """The `while` around an attempt, if many lanes enter it and each leaves it on its own."""
    file = attempt.file
    loops = (each for each in attempt.ancestors() if isinstance(each, Loop))
    loop = next(
        (each for each in loops if file.is_live(position(each)) >= file.is_live(position(attempt))), None
    )
    if loop is None or loop.keyword == "for" or loop.condition is None:
        return None
    is_wave_wide = not file.rules.words["wave_wide_tests"].isdisjoint(loop.condition.words)
    return None if is_wave_wide or any(map(picks_one_thread, conditions_of(attempt))) else loop


def may_run_on_the_device(node: Node) -> bool:
    """A macro that the project does not define may hide the attribute; a file's kind then tells."""
    space, unit = space_at(node), node.file.unit
    return space in ("device", "both") or (space == "unknown" and unit.extension in (".cu", ".cuh", ".hip"))


def _is_fixed(value: Node) -> bool:
    return value_of(value) is not None or (isinstance(value, Identifier) and value.name.isupper())


def _only_waits(loop: Loop, call: Call) -> bool:
    """Or also releases the lock: the optimiser moves the locked work out of the loop again."""
    if (loop.condition and loop.condition.holds(call)) or (
        loop.keyword == "do" and len(loop.body.starts) == 1
    ):
        return True
    others = (name.called for name in call.file.nodes_in(loop.body, call.file.rules.words["lock_calls"]))
    addresses = (other.arguments[0] for other in others if other and other is not call and other.arguments)
    return any(address.words == call.arguments[0].words for address in addresses)


def _moves(address: Node, loop: Loop) -> bool:
    """A probe of a table goes on to another slot."""
    variables = filter(None, map(variable_of, address.walk()))
    return any(
        loop.holds(change) and not change.holds(address) for each in variables for change in changes(each)
    )


def picks_one_thread(condition: Node) -> bool:
    match condition:
        case Binary("&&" | "||", left, right):
            return picks_one_thread(left) or picks_one_thread(right)
        case Binary("==" | "!=", left, right):
            return any(
                value_of(a) is not None and depends_on_thread(b) for a, b in ((left, right), (right, left))
            )
        case Unary("!", operand):
            return depends_on_thread(operand)
    variable = variable_of(condition)
    return bool(
        variable
        and variable.value
        and isinstance(variable.value, Binary)
        and picks_one_thread(variable.value)
    )
