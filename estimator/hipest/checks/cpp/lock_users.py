"""Callers of a function that takes a lock. The critical section, which the fix must move, is theirs."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.locks import may_run_on_the_device, picks_one_thread, spin_locks, spinning_loop
from hipest.cpp.file import CppFile
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import callers
from hipest.cpp.syntax.nodes import FunctionDecl, Node


@check("lock-caller")
def lock_callers(file: CppFile) -> Iterator[Hazard]:
    for lock in spin_locks(file):
        function = lock.at.enclosing(FunctionDecl) if isinstance(lock.at, Node) else None
        if function and isinstance(lock.at, Node) and _keeps_the_lock(function, lock.at):
            for call in callers(function):
                if not any(map(picks_one_thread, conditions_of(call))):
                    yield Hazard("lock-caller", call, call.name)


def _keeps_the_lock(function: FunctionDecl, attempt: Node) -> bool:
    """Nothing but fences comes after the attempt."""
    words = function.file.rules.words
    rest = set(function.run.text[attempt.stop : function.stop])
    return {word for word in rest if word.isidentifier() or word.endswith("=")} <= words["idling"] | {
        "==",
        "!=",
    }


@check("lock-caller")
def retries(file: CppFile) -> Iterator[Hazard]:
    """A function that tries a lock once leaves the spinning to its callers."""
    for name in file.nodes(file.rules.words["try_locks"], spaces=("device", "both", "unknown")):
        function = name.enclosing(FunctionDecl)
        if function and name.called and not spinning_loop(name.called):
            for call in callers(function):
                if spinning_loop(call) and may_run_on_the_device(call):
                    yield Hazard("lock-caller", call, call.name)
