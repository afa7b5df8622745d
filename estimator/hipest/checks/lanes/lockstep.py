"""Barriers, waits and locks that need warps or lanes to run independently.

The lanes of a wavefront take branches in turn.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from hipest.checks.check import Hazard
from hipest.checks.lanes.wavefront import lane_check
from hipest.cpp.lanes.analysis import is_for_one_lane, splits, waits_for_own_wavefront
from hipest.cpp.lanes.threads import (
    WARP,
    WAVEFRONT,
    called_by,
    depends_on_thread,
    named_parts,
    numbers_threads,
    usual_value,
)
from hipest.cpp.macros import is_live, nodes_in
from hipest.cpp.program import CppFile, file_of
from hipest.cpp.semantics.functions import callers, definitions
from hipest.cpp.semantics.meaning import callees, declared_type
from hipest.cpp.semantics.spaces import is_kernel, names_leading_to, space_at, specifiers_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import changes, is_local, uses, variable_of
from hipest.cpp.syntax.nodes import (
    Binary,
    Block,
    Call,
    Conditional,
    FunctionDecl,
    Identifier,
    If,
    Jump,
    Loop,
    Node,
    Subscript,
)
from hipest.util.graph import reached

_STEPS = frozenset(["++", "--", "+=", "-="])
_CHOICES = frozenset(["if", "switch", "?"])


@lane_check("divergent-barrier")
def divergent_barriers(file: CppFile) -> Iterator[Hazard]:
    for choice, first, _ in _in_both_arms(file, file.rules.words["block_barriers"]):
        # CUDA needs all threads to meet, so a test of data is the same for all of them.
        is_by_number = _has_other_arm(choice) and any(map(numbers_threads, choice.condition.parts))
        if (answer := splits(choice.condition, WAVEFRONT)) or (answer is None and is_by_number):
            yield Hazard("divergent-barrier", first, first.name)


@lane_check("lanes-meet-across-branches", "possible-meeting")
def meetings(file: CppFile) -> Iterator[Hazard]:
    for choice, *calls in _in_both_arms(file, file.rules.words["masked"]):
        answer = splits(choice.condition, WARP, by_data=_has_other_arm(choice))
        if answer or (answer is None and _has_other_arm(choice)):
            rule = "lanes-meet-across-branches" if answer else "possible-meeting"
            yield from (Hazard(rule, call, call.name) for call in calls)


def _has_other_arm(choice: If | Conditional) -> bool:
    """Unlike two `if` statements in a row, whose tests are seldom each other's opposite."""
    return (
        isinstance(choice, Conditional)
        or choice.keyword == "switch"
        or bool(choice.otherwise)
        or _ends_in_jump(choice)
    )


def _ends_in_jump(choice: If) -> bool:
    return isinstance(choice.then.last_statement(), Jump)


def _in_both_arms(file: CppFile, operations: frozenset[str]) -> Iterator[tuple[If | Conditional, Call, Call]]:
    """Each test of the thread whose two arms lead to one of the operations, with the two calls that do."""
    if not file.sees(operations):
        return
    names = names_leading_to(file.program, operations)
    uses = Counter(map(file.body_number, file.find_any(names)))
    tests = (at for at in file.find_any(_CHOICES) if file.text[at + 1] != "constexpr")
    choices = (file.node_at(at) for at in tests if uses[file.body_number(at)] > 1)
    for choice in (each for each in choices if isinstance(each, If | Conditional) and is_live(each)):
        first, second = _arms(choice, names, bool)
        ours = _leads(first, operations)
        # Where a test comes from is slow to follow, so that is asked last.
        if ours and ours.keys() & _leads(second, operations).keys() and depends_on_thread(choice.condition):
            theirs = _leads(_arms(choice, names, depends_on_thread)[1], operations)
            if name := min(ours.keys() & theirs.keys(), default=""):
                yield choice, ours[name], theirs[name]


def _arms(
    choice: If | Conditional, names: frozenset[str], parts_lanes: Callable[[Node], bool]
) -> tuple[Iterable[Node], Iterable[Node]]:
    """Without an `else`, the other lanes run the later `if` statements, or after a jump all that follows."""
    if isinstance(choice, Conditional):
        return [choice.yes], [choice.no]
    if choice.otherwise or not isinstance(block := choice.parent, Block):
        return [choice.then], filter(None, [choice.otherwise])
    if choice.keyword == "switch":
        inside = choice.then.children()
        jumps = (n for n, each in enumerate(inside) if {"break", "return"} & {*each.words})
        return inside[: (end := next(jumps, len(inside)) + 1)], inside[end:]
    later = map(block.statement, range(bisect_left(block.starts, choice.stop), len(block.starts)))
    if _ends_in_jump(choice):
        return [choice.then], later
    tests = (each for each in later if isinstance(each, If) and any(nodes_in(each, names)))
    return [choice.then], (each for each in tests if parts_lanes(each.condition))


def _leads(code: Iterable[Node], operations: frozenset[str]) -> dict[str, Call]:
    """The operations for all lanes that some code leads to, each with the first call that does."""
    found: dict[str, Call] = {}
    for part in code:
        program = file_of(part).program
        names = names_leading_to(program, operations)
        for call in (name.called for name in nodes_in(part, names) if name.called and is_live(name)):
            behind = (
                program.shared(_operations_behind, each, operations) for each in definitions(callees(call))
            )
            inner = frozenset[str]().union(*behind)
            own = {call.name} & operations if _names_all_lanes(call) else frozenset()
            found = dict.fromkeys(inner | own, call) | found
    return found


def _operations_behind(function: FunctionDecl, operations: frozenset[str]) -> set[str]:
    program = file_of(function).program
    functions = reached([function], partial(called_by, names=names_leading_to(program, operations)))
    return {name for each in functions for name in program.shared(_operations_in, each, operations)}


def _operations_in(code: Node, operations: frozenset[str]) -> set[str]:
    calls = (name.called for name in nodes_in(code, operations))
    return {call.name for call in calls if call and _names_all_lanes(call)}


def _names_all_lanes(call: Call) -> bool:
    is_masked = call.name in call.rules.words["masked"] and call.arguments
    return not is_masked or usual_value(call.arguments[0]) in (-1, 2**WARP - 1, 2**WAVEFRONT - 1)


@lane_check("warp-wait", "possible-warp-wait")
def waits(file: CppFile) -> Iterator[Hazard]:
    lists = file.rules.words
    if not file.has(lists["polls"]):
        return
    for loop in map(file.node_at, sorted(file.find("while") + file.find("for", "(", ";"))):
        if (
            not isinstance(loop, Loop)
            or space_at(loop) not in ("device", "both")
            or not (polled := _polled(loop))
        ):
            continue
        words = {word for part in polled for word in _words_behind(part)}
        if lists["polls"].isdisjoint(words) or not lists["lock_calls"].isdisjoint(words):
            continue
        is_shared = not lists["shared_qualifiers"].isdisjoint(words) and "if" not in loop.body.words
        if answer := is_shared or (_may_be_set_nearby(polled, loop) and waits_for_own_wavefront(loop)):
            yield Hazard("warp-wait", loop, "spin-wait")
        elif answer is None or (
            any(map(_has_varying_index, polled)) and not is_for_one_lane(polled[0], WAVEFRONT)
        ):
            yield Hazard("possible-warp-wait", loop, "spin-wait")


def _may_be_set_nearby(polled: list[Node], loop: Loop) -> bool:
    """Whether the flag has other uses, or is passed in by a caller that may have."""
    named = filter(None, (variable_of(name) for part in polled for name in named_parts(part)))
    for flag in (each for each in named if declared_type(each).is_pointer or not is_local(each)):
        is_passed = isinstance(flag.parent, FunctionDecl) and not is_kernel(flag.parent)
        if is_passed or not all(map(loop.holds, uses(flag))):
            return True
    return False


def _polled(loop: Loop) -> list[Node]:
    """What a loop reads, if it gets no further until another thread has changed that."""
    if loop.step:
        return []
    found, lists = [*filter(None, [loop.condition])], loop.rules.words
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


def _has_varying_index(part: Node) -> bool:
    return any(
        isinstance(node, Subscript)
        and value_of(node.index) is None
        and part.rules.words["block_index"].isdisjoint(node.index.words)
        for node in part.walk()
    )


@lane_check("spin-lock", "wavefront-lock")
def spin_locks(file: CppFile) -> Iterator[Hazard]:
    for call in _spinning_attempts(file):
        if not is_for_one_lane(call, WAVEFRONT):
            yield Hazard("wavefront-lock" if is_for_one_lane(call, WARP) else "spin-lock", call, call.name)


def _spinning_attempts(file: CppFile) -> Iterator[Call]:
    for call in file.calls(file.rules.words["lock_calls"]):
        loop, value = _spinning_loop(call), call.argument(1)
        if (
            loop
            and value
            and _is_fixed(value)
            and _only_waits(loop, call)
            and not _moves(call.arguments[0], loop)
        ):
            yield call
    for name in file.nodes(file.rules.words["try_locks"]):
        if name.called and _spinning_loop(name.called) and _may_run_on_the_device(name):
            yield name.called


def _spinning_loop(attempt: Call) -> Loop | None:
    """The loop without a counter around an attempt, if each lane leaves it on its own."""
    loops = (each for each in attempt.ancestors() if isinstance(each, Loop))
    loop = next((each for each in loops if is_live(each) >= is_live(attempt)), None)
    if loop is None or loop.step or (loop.start and not loop.condition):
        return None
    is_wave_wide = loop.condition and attempt.rules.words["wave_wide_tests"] & {*loop.condition.words}
    return None if is_wave_wide else loop


def _may_run_on_the_device(node: Node) -> bool:
    """A macro that the project does not define may hide the attribute; a file's kind then tells."""
    space, unit = space_at(node), file_of(node).unit
    return space in ("device", "both") or (
        space == "unknown" and unit.extension in node.rules.words["gpu_extensions"]
    )


def _is_fixed(value: Node) -> bool:
    return value_of(value) is not None or (isinstance(value, Identifier) and value.name.isupper())


def _only_waits(loop: Loop, call: Call) -> bool:
    """Whether the loop does nothing else. The optimiser also moves out work that ends in the release."""
    test = call.enclosing(If)
    only_leaves = test is not None and test.condition.holds(call) and test.then.words == ["break", ";"]
    is_all = len(loop.body.starts) == 1 and (loop.keyword == "do" or only_leaves)
    if is_all or (loop.condition and loop.condition.holds(call)):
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


@lane_check("lock-caller")
def lock_callers(file: CppFile) -> Iterator[Hazard]:
    """Callers of a function that takes a lock. The critical section, which the fix must move, is theirs."""
    for attempt in _spinning_attempts(file):
        if (function := attempt.enclosing(FunctionDecl)) and _keeps_the_lock(function, attempt):
            competing = (call for call in callers(function) if not is_for_one_lane(call, WAVEFRONT))
            yield from (Hazard("lock-caller", call, call.name) for call in competing)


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
                if (
                    _spinning_loop(call)
                    and _may_run_on_the_device(call)
                    and not is_for_one_lane(call, WAVEFRONT)
                ):
                    yield Hazard("lock-caller", call, call.name)
