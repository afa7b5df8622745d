"""Runs a counting loop, to learn which values its counter takes."""

from collections.abc import Callable

from hipest.cpp.semantics.values import value_given, value_of
from hipest.cpp.semantics.variables import changes, initial_value, variable_of
from hipest.cpp.syntax.nodes import Binary, Loop, Node, Unary, VarDecl
from hipest.util.expression import BINARY, Value, combine

_MOST_ROUNDS = 70


def is_step(node: Binary) -> bool:
    """`i += n`, or the sum in `i = i + n`."""
    store = node.parent
    is_stored = isinstance(store, Binary) and store.sign == "=" and store.left.words == node.left.words
    return node.sign == "+=" or (node.sign == "+" and is_stored)


def counter_values(loop: Loop, counter: VarDecl, evaluate: Callable[[Node], Value] = value_of) -> list[int]:
    """Empty unless the source fixes them all."""
    inside = [change for change in changes(counter) if loop.holds(change) and change is not loop.start]
    before = [c for c in changes(counter) if c is loop.start or (c.run is loop.run and c.stop <= loop.first)]
    start = before[-1].right if before and isinstance(before[-1], Binary) and before[-1].sign == "=" else None
    start = start if before else initial_value(counter)
    if len(inside) != 1 or start is None or loop.condition is None:
        return []
    step, value, found = inside[0], evaluate(start), list[int]()

    def now(node: Node) -> Value:
        return value_given(node, lambda p: value if p is step or variable_of(p) is counter else evaluate(p))

    while len(found) < _MOST_ROUNDS:
        steps_first = loop.condition.holds(step)
        value = _stepped(step, value, now) if steps_first else value
        if value is None or (goes_on := now(loop.condition)) is None:
            break
        if not goes_on:
            return found
        found.append(value)
        value = value if steps_first else _stepped(step, value, now)
    return []


def _stepped(step: Node, value: Value, now: Callable[[Node], Value]) -> Value:
    if isinstance(step, Unary):
        return combine(step.sign[0], value, 1) if step.sign in ("++", "--") else None
    if not isinstance(step, Binary) or step.sign == "=":
        return now(step.right) if isinstance(step, Binary) else None
    return combine(step.sign[:-1], value, now(step.right)) if step.sign[:-1] in BINARY else None
