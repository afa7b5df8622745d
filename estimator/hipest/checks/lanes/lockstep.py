"""Barriers, waits and locks that need warps or lanes to run independently.

The lanes of a wavefront take branches in turn.
"""

from collections.abc import Iterator

from hipest.checks.check import Hazard
from hipest.checks.lanes.threads import WARP, WAVEFRONT, depends_on_thread, named_parts, value_on
from hipest.checks.lanes.wavefront import lane_check
from hipest.cpp.macros import is_live, nodes_in
from hipest.cpp.program import CppFile, file_of
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import callers, definitions
from hipest.cpp.semantics.meaning import callees
from hipest.cpp.semantics.spaces import space_at, specifiers_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import changes, variable_of
from hipest.cpp.syntax.nodes import Binary, Call, FunctionDecl, Identifier, If, Loop, Node, Subscript, Unary

_THREADS_TRIED = 256
_WHILE, _STEPS = frozenset(["while"]), frozenset(["++", "--", "+=", "-="])


@lane_check("divergent-barrier")
def divergent_barriers(file: CppFile) -> Iterator[Hazard]:
    for test, first, _ in _in_both_arms(file, file.rules.words["block_barriers"]):
        if _splits(test, WAVEFRONT) is not False:
            yield Hazard("divergent-barrier", first, first.name)


@lane_check("lanes-meet-across-branches")
def meetings(file: CppFile) -> Iterator[Hazard]:
    for test, *calls in _in_both_arms(file, file.rules.words["masked"]):
        if all(map(_names_all_lanes, calls)) and _splits(test, WARP):
            yield from (Hazard("lanes-meet-across-branches", call, call.name) for call in calls)


def _in_both_arms(file: CppFile, names: frozenset[str]) -> Iterator[tuple[Node, Call, Call]]:
    """Each test of the thread's number that has calls of one of the functions in both of its arms."""
    if not file.has(names):
        return
    holders = {file.body_number(at) for at in file.find_any(names)}
    for at in file.find("else"):
        branch = file.node_at(at) if file.body_number(at) in holders else None
        if isinstance(branch, If) and branch.otherwise and depends_on_thread(branch.condition):
            for name, first in _calls_in(branch.then, names).items():
                others = (each.called for each in nodes_in(branch.otherwise, frozenset([name])))
                if second := next(filter(None, others), None):
                    yield branch.condition, first, second


def _calls_in(part: Node, names: frozenset[str]) -> dict[str, Call]:
    calls = [name.called for name in nodes_in(part, names) if name.called]
    return {call.name: call for call in reversed(calls)}


def _names_all_lanes(call: Call) -> bool:
    return not call.arguments or value_of(call.arguments[0]) in (-1, 2**WARP - 1)


def _splits(test: Node, lanes: int) -> bool | None:
    """Whether it parts some group of so many threads. None if the source does not show."""
    for first in range(0, _THREADS_TRIED, lanes):
        outcomes = {value_on(WARP, first + lane)(test) for lane in (0, 1, lanes // 2, lanes - 1)}
        if None in outcomes:
            return None
        if len(set(map(bool, outcomes))) > 1:
            return True
    return False


@lane_check("warp-wait", "possible-warp-wait")
def waits(file: CppFile) -> Iterator[Hazard]:
    lists = file.rules.words
    if not file.has(lists["polls"]):
        return
    for loop in file.nodes(_WHILE):
        if (
            not isinstance(loop, Loop)
            or space_at(loop) not in ("device", "both")
            or not (polled := _polled(loop))
        ):
            continue
        words = {word for part in polled for word in _words_behind(part)}
        if lists["polls"].isdisjoint(words) or not lists["lock_calls"].isdisjoint(words):
            continue
        if not lists["shared_qualifiers"].isdisjoint(words) and "if" not in loop.body.words:
            yield Hazard("warp-wait", loop, "spin-wait")
        elif any(map(_has_varying_index, polled)) and not any(map(_picks_a_thread, conditions_of(loop))):
            yield Hazard("possible-warp-wait", loop, "spin-wait")


def _polled(loop: Loop) -> list[Node]:
    """What a loop reads, if it gets no further until another thread has changed that."""
    if loop.condition is None:
        return []
    found, lists = [loop.condition], loop.rules.words
    for statement in map(loop.body.statement, range(len(loop.body.starts))):
        if isinstance(statement, Binary) and statement.sign == "=" and variable_of(statement.left):
            if not set(statement.left.words).isdisjoint(statement.right.words):
                return []  # it walks a list or a table
            found.append(statement.right)
        elif isinstance(statement, If) and not statement.otherwise:
            found.append(statement.condition)
        elif statement.words and statement.words[0] not in lists["idling"]:
            return []
    return [] if any(map(_changes_something, found)) else found


def _changes_something(part: Node) -> bool:
    """An atomic with an operand of 0 only reads."""
    calls = (node for node in part.walk() if isinstance(node, Call) and node.arguments)
    atomics = (call for call in calls if call.name in part.rules.words["polls"])
    return not _STEPS.isdisjoint(part.words) or any(value_of(call.arguments[-1]) != 0 for call in atomics)


def _words_behind(part: Node) -> Iterator[str]:
    """Its own, the specifiers of its variables, and `volatile` from a function that it calls."""
    yield from part.words
    for variable in filter(None, map(variable_of, named_parts(part))):
        yield from specifiers_of(variable)
    for call in (node for node in part.walk() if isinstance(node, Call)):
        yield from ("volatile" for each in definitions(callees(call)) if "volatile" in each.words)


def _picks_a_thread(test: Node) -> bool:
    return "==" in test.words and depends_on_thread(test)


def _has_varying_index(part: Node) -> bool:
    return any(
        isinstance(node, Subscript)
        and value_of(node.index) is None
        and part.rules.words["block_index"].isdisjoint(node.index.words)
        for node in part.walk()
    )


@lane_check("spin-lock")
def spin_locks(file: CppFile) -> Iterator[Hazard]:
    for call in file.calls(file.rules.words["lock_calls"]):
        loop, value = _spinning_loop(call), call.argument(1)
        if (
            loop
            and value
            and _is_fixed(value)
            and _only_waits(loop, call)
            and not _moves(call.arguments[0], loop)
        ):
            yield Hazard("spin-lock", call, call.name)
    for name in file.nodes(file.rules.words["try_locks"]):
        if name.called and _spinning_loop(name.called) and _may_run_on_the_device(name):
            yield Hazard("spin-lock", name.called, name.called.name)


def _spinning_loop(attempt: Call) -> Loop | None:
    """The `while` around an attempt, if many lanes enter it and each leaves it on its own."""
    file = file_of(attempt)
    loops = (each for each in attempt.ancestors() if isinstance(each, Loop))
    loop = next((each for each in loops if is_live(each) >= is_live(attempt)), None)
    if loop is None or loop.keyword == "for" or loop.condition is None:
        return None
    is_wave_wide = not file.rules.words["wave_wide_tests"].isdisjoint(loop.condition.words)
    return None if is_wave_wide or any(map(_picks_one_thread, conditions_of(attempt))) else loop


def _may_run_on_the_device(node: Node) -> bool:
    """A macro that the project does not define may hide the attribute; a file's kind then tells."""
    space, unit = space_at(node), file_of(node).unit
    return space in ("device", "both") or (space == "unknown" and unit.extension in (".cu", ".cuh", ".hip"))


def _is_fixed(value: Node) -> bool:
    return value_of(value) is not None or (isinstance(value, Identifier) and value.name.isupper())


def _only_waits(loop: Loop, call: Call) -> bool:
    """Or also releases the lock: the optimiser moves the locked work out of the loop again."""
    if (loop.condition and loop.condition.holds(call)) or (
        loop.keyword == "do" and len(loop.body.starts) == 1
    ):
        return True
    others = (name.called for name in nodes_in(loop.body, call.rules.words["lock_calls"]))
    addresses = (other.arguments[0] for other in others if other and other is not call and other.arguments)
    return any(address.words == call.arguments[0].words for address in addresses)


def _moves(address: Node, loop: Loop) -> bool:
    """A probe of a table goes on to another slot."""
    variables = filter(None, map(variable_of, address.walk()))
    return any(
        loop.holds(change) and not change.holds(address) for each in variables for change in changes(each)
    )


def _picks_one_thread(condition: Node) -> bool:
    match condition:
        case Binary("&&" | "||", left, right):
            return _picks_one_thread(left) or _picks_one_thread(right)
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
        and _picks_one_thread(variable.value)
    )


@lane_check("lock-caller")
def lock_callers(file: CppFile) -> Iterator[Hazard]:
    """Callers of a function that takes a lock. The critical section, which the fix must move, is theirs."""
    for lock in spin_locks(file):
        function = lock.at.enclosing(FunctionDecl) if isinstance(lock.at, Node) else None
        if function and isinstance(lock.at, Node) and _keeps_the_lock(function, lock.at):
            for call in callers(function):
                if not any(map(_picks_one_thread, conditions_of(call))):
                    yield Hazard("lock-caller", call, call.name)


def _keeps_the_lock(function: FunctionDecl, attempt: Node) -> bool:
    """Nothing but fences comes after the attempt."""
    words = function.rules.words
    rest = set(function.run.text[attempt.stop : function.stop])
    return {word for word in rest if word.isidentifier() or word.endswith("=")} <= words["idling"] | {
        "==",
        "!=",
    }


@lane_check("lock-caller")
def retries(file: CppFile) -> Iterator[Hazard]:
    """A function that tries a lock once leaves the spinning to its callers."""
    for name in file.nodes(file.rules.words["try_locks"]):
        function = name.enclosing(FunctionDecl)
        if function and name.called and space_at(name) != "host" and not _spinning_loop(name.called):
            for call in callers(function):
                if _spinning_loop(call) and _may_run_on_the_device(call):
                    yield Hazard("lock-caller", call, call.name)
