"""The integer that an expression always has, those that a loop counts through, and the size of a type.

None stands for unknown.
"""

from collections.abc import Callable, Iterable
from math import prod
from typing import cast

from hipest.cpp.budget import TOKENS_IN_A_STEP
from hipest.cpp.macros import expansions
from hipest.cpp.semantics.meaning import (
    callees,
    declarations,
    declared_type,
    is_type,
    named_type,
    results,
    type_of,
)
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.variables import AXES, changes, dimension, initial_value, only_value, variable_of
from hipest.cpp.syntax.nodes import (
    Binary,
    Call,
    Cast,
    ClassDecl,
    Conditional,
    Constant,
    Identifier,
    InitList,
    Loop,
    Member,
    Node,
    Unary,
    Unparsed,
    VarDecl,
    remembered,
)
from hipest.util.expression import BINARY, UNARY, Value, combine, integer

_POINTER_BYTES = 8
_MOST_ROUNDS = 70


@remembered(cast(Value, None))
def value_of(node: Node) -> Value:
    """A variable that is never changed has its first value, and a parameter has its default."""
    return _evaluate(node, value_of)


def value_given(node: Node, given: Callable[[Node], Value]) -> Value:
    """The value, if the parts for which `given` knows a number have that number."""
    known: dict[Node, Value] = {}

    def evaluate(part: Node) -> Value:
        node.run.budget.spend(1)
        if part not in known:
            known[part] = None  # for a variable that is given its own value
            value = given(part)
            known[part] = _evaluate(part, evaluate) if value is None else value
        return known[part]

    return evaluate(node)


def _evaluate(node: Node, of: Callable[[Node], Value]) -> Value:
    if found := expansions(node):
        return _agreed(map(of, found))
    match node:
        case Constant(word):
            return integer(word)
        case Identifier() | Member():
            return _of_name(node, of)
        case Cast(_, operand) | InitList([operand]):
            return _converted(of(operand), type_of(node))
        case Call():
            return _of_call(node, of)
        case Unary("sizeof", operand):
            return size_of((named_type if is_type(operand) else type_of)(operand), node)
        case Unary(sign, operand) if sign in UNARY:
            return None if (value := of(operand)) is None else _wrapped(int(UNARY[sign](value)), node)
        case Binary(sign, left, right) if sign in BINARY:
            first = of(left)
            return None if first is None else _wrapped(combine(sign, first, of(right)), node)
        case Conditional(condition, yes, no):
            return _agreed(map(of, (yes, no))) if (test := of(condition)) is None else of(yes if test else no)
    return None


def _agreed(found: Iterable[Value]) -> Value:
    distinct = set(found)
    return distinct.pop() if len(distinct) == 1 else None


def _wrapped(value: Value, node: Node) -> Value:
    return value if value is None or 0 <= value < 2**31 else type_of(node).wrapped(value)


def _converted(value: Value, to: Type) -> Value:
    return None if value is None or to.is_floating or to.is_pointer else to.wrapped(value)


def _of_name(name: Identifier | Member, of: Callable[[Node], Value]) -> Value:
    declared = declarations(name)
    if not declared:
        if isinstance(name, Member):
            is_axis = name.name in AXES and type_of(name.owner).name in name.rules.words["extent_types"]
            part = dimension(name.owner, AXES.index(name.name)) if is_axis else None
            return of(part) if isinstance(part, Node) else part
        return name.rules.data.syntax.constants.get(name.qualified)
    return _agreed(_of_variable(each, of) if isinstance(each, VarDecl) else None for each in declared)


def _of_variable(variable: VarDecl, of: Callable[[Node], Value]) -> Value:
    if variable.value is None and isinstance(enumeration := variable.parent, ClassDecl):
        steps, earlier = 0, enumeration.enumerators[: enumeration.enumerators.index(variable)]
        variable.run.budget.spend(len(earlier) // TOKENS_IN_A_STEP)
        for steps, other in enumerate(reversed(earlier), 1):
            if other.value:
                return combine("+", of(other.value), steps)
        return steps
    value = only_value(variable)
    return _converted(of(value), declared_type(variable)) if value else None


def _of_call(call: Call, of: Callable[[Node], Value]) -> Value:
    if is_type(call.callee):
        is_number = len(call.arguments) == 1 and type_of(call).is_integer
        return _converted(of(call.arguments[0]), type_of(call)) if is_number else None
    if call.name in call.rules.words["min_max"] and len(call.arguments) == 2:
        left, right = map(of, call.arguments)
        return None if left is None or right is None else (min if call.name == "min" else max)(left, right)
    if call.name == "max" and "numeric_limits" in call.words and type_of(call).is_unsigned:
        return type_of(call).wrapped(-1)
    found = [] if call.arguments else callees(call)
    short = [f for f in found if f.body and len(f.body.starts) == 1]
    return _agreed(of(result) for f in short for result in results(f)) if short == found else None


def bounds_of(array: Type) -> list[Value]:
    return [value_of(bound) if bound else None for bound in array.bounds]


def size_of(measured: Type, near: Node) -> Value:
    """In bytes. A class is the sum of its fields, so that padding makes it no larger than it is."""
    counts = bounds_of(measured)
    if None in counts:
        return None
    if measured.pointers:
        one: Value = _POINTER_BYTES
    elif measured.declaration:
        one = _of_class(measured.declaration)
    else:
        one = _of_library_type(measured.name, near)
    return None if one is None else one * prod(count or 0 for count in counts)


def _of_library_type(name: str, near: Node) -> Value:
    syntax = near.rules.data.syntax
    if bits := Type(name).bits:
        return bits // 8
    if name[-1:] in ("1", "2", "3", "4") and (bits := Type(syntax.results.get(f"{name[:-1]}.x", "")).bits):
        return syntax.sizes.get(f"sizeof({name})", int(name[-1]) * bits // 8)
    return syntax.sizes.get(f"sizeof({name})")


@remembered(cast(Value, None))
def _of_class(declared: ClassDecl) -> Value:
    if declared.body is None:
        return 4 if declared.key == "enum" and not declared.written else None
    fields = declared.fields()
    parts = [*map(declared_type, fields), *map(named_type, declared.bases)]
    sizes = [size_of(part, declared) for part in parts]
    known = [size for size in sizes if size is not None]
    if len(known) < len(sizes) or not known or any(isinstance(f.value, Unparsed) for f in fields):
        return None
    return max(known) if declared.key == "union" else sum(known)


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
