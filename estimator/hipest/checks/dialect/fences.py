"""Results that one block hands to another without a fence."""

from collections.abc import Iterator

from hipest.checks.check import Hazard, check
from hipest.cpp.macros import nodes_in
from hipest.cpp.program import CppFile, Program, once
from hipest.cpp.semantics.flow import follow
from hipest.cpp.semantics.meaning import type_of
from hipest.cpp.semantics.spaces import device_functions_using, is_in_shared_memory
from hipest.cpp.semantics.variables import given_values, variable_of
from hipest.cpp.syntax.nodes import COMPARISONS, Binary, Cast, FunctionDecl, Node, Subscript, Unary


@check("publish-without-fence")
def unfenced_tickets(file: CppFile) -> Iterator[Hazard]:
    """A block stores, and then draws a ticket by which the last block knows that all have."""
    words = file.rules.words
    if not file.has(words["grid_size"]):
        return
    for ticket in file.calls(words["counters"]):
        function = ticket.enclosing(FunctionDecl)
        if not function or words["grid_size"].isdisjoint(function.words):
            continue
        stores = [
            s.first for s in nodes_in(function, frozenset("=")) if s.stop <= ticket.first and _is_published(s)
        ]
        if stores and any(map(_meets_grid_size, follow([ticket], _keeps_count))):
            between = function.run.text[max(stores) : ticket.first]
            if _fences(file.program).isdisjoint(between):
                yield Hazard("publish-without-fence", ticket, ticket.name)


@once
def _fences(program: Program) -> frozenset[str]:
    words = program.rules.words["device_fences"]
    return words | program.macros_using(words) | device_functions_using(program, words)


def _is_published(store: Node) -> bool:
    target = store.left if isinstance(store, Binary) and not store.is_expanded else None
    array = variable_of(target.parts[0]) if isinstance(target, Subscript | Unary) else None
    return bool(array and target and type_of(target.parts[0]).pointers and not is_in_shared_memory(array))


def _keeps_count(value: Node) -> bool:
    return isinstance(value.parent, Cast) or getattr(value.parent, "sign", "") in ("+", "-")


def _meets_grid_size(value: Node) -> bool:
    test = value.parent
    if not (isinstance(test, Binary) and test.sign in COMPARISONS):
        return False
    limit = test.other(value)
    given = (each for part in limit.walk() if (held := variable_of(part)) for each in given_values(held))
    return any(not value.rules.words["grid_size"].isdisjoint(each.words) for each in (limit, *given))
