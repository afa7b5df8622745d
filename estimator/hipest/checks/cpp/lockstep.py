"""Code that needs warps or lanes to run independently. The lanes of a wavefront take branches in turn."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.threads import WARP, WAVEFRONT, depends_on_thread, named_parts, value_on
from hipest.cpp.file import CppFile
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import callees, definitions, specifiers_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import variable_of
from hipest.cpp.syntax.nodes import Binary, Call, If, Loop, Node, Subscript

_THREADS_TRIED = 256
_WHILE, _STEPS = frozenset(["while"]), frozenset(["++", "--", "+=", "-="])


@check("divergent-barrier")
def divergent_barriers(file: CppFile) -> Iterator[Hazard]:
    for test, first, _ in _in_both_arms(file, file.rules.words["block_barriers"]):
        if _splits(test, WAVEFRONT) is not False:
            yield Hazard("divergent-barrier", first, first.name)


@check("lanes-meet-across-branches")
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
            first, second = (_calls_in(arm, names) for arm in (branch.then, branch.otherwise))
            yield from ((branch.condition, first[name], second[name]) for name in first if name in second)


def _calls_in(part: Node, names: frozenset[str]) -> dict[str, Call]:
    calls = [name.called for name in part.file.nodes_in(part, names) if name.called]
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


@check("warp-wait", "possible-warp-wait")
def waits(file: CppFile) -> Iterator[Hazard]:
    lists = file.rules.words
    for loop in file.nodes(_WHILE, spaces=("device", "both")) if file.has(lists["polls"]) else ():
        if not isinstance(loop, Loop) or not (polled := _polled(loop)):
            continue
        words = {word for part in polled for word in _words_behind(part)}
        if lists["polls"].isdisjoint(words) or not lists["lock_calls"].isdisjoint(words):
            continue
        if "__shared__" in words and "if" not in loop.body.words:
            yield Hazard("warp-wait", loop, "spin-wait")
        elif any(map(_has_varying_index, polled)) and not any(map(_picks_a_thread, conditions_of(loop))):
            yield Hazard("possible-warp-wait", loop, "spin-wait")


def _polled(loop: Loop) -> list[Node]:
    """What a loop reads, if it gets no further until another thread has changed that."""
    if loop.condition is None:
        return []
    found, lists = [loop.condition], loop.file.rules.words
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
    atomics = (call for call in calls if call.name in part.file.rules.words["polls"])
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
        isinstance(node, Subscript) and value_of(node.index) is None and "blockIdx" not in node.index.words
        for node in part.walk()
    )
