"""The integer that an expression always has, and the size of a type. None stands for unknown."""

from collections.abc import Callable, Iterable
from math import prod
from typing import cast

from hipest.cpp.macros import expansions
from hipest.cpp.semantics import functions, lookup, types, variables
from hipest.cpp.semantics.type import Type
from hipest.cpp.syntax import nodes
from hipest.cpp.syntax.nodes import ClassDecl, DeclGroup, Node, VarDecl, remembered
from hipest.util.expression import BINARY, UNARY, Value, combine, integer

_POINTER_BYTES = 8
_DEEPEST_CLASS = 6
_MOST_STEPS = 2000


@remembered(cast(Value, None))
def value_of(node: Node) -> Value:
    """A variable that is never changed has its first value, and a parameter has its default."""
    return _evaluate(node, value_of)


def value_given(node: Node, given: Callable[[Node], Value]) -> Value:
    """The value, if the parts for which `given` knows a number have that number."""
    steps = iter(range(_MOST_STEPS))

    def evaluate(part: Node) -> Value:
        if (value := given(part)) is not None or next(steps, None) is None:
            return value
        return _evaluate(part, evaluate)

    try:
        return evaluate(node)
    except RecursionError:
        return None


def _evaluate(node: Node, of: Callable[[Node], Value]) -> Value:
    if found := expansions(node):
        return _agreed(map(of, found))
    match node:
        case nodes.Constant(word):
            return integer(word)
        case nodes.Identifier() | nodes.Member():
            return _of_name(node, of)
        case nodes.Cast(_, operand) | nodes.InitList([operand]):
            return _converted(of(operand), types.type_of(node))
        case nodes.Call():
            return _of_call(node, of)
        case nodes.Unary("sizeof", operand):
            return size_of((types.named_type if types.is_type(operand) else types.type_of)(operand), node)
        case nodes.Unary(sign, operand) if sign in UNARY:
            return None if (value := of(operand)) is None else _wrapped(int(UNARY[sign](value)), node)
        case nodes.Binary(sign, left, right) if sign in BINARY:
            first = of(left)
            return None if first is None else _wrapped(combine(sign, first, of(right)), node)
        case nodes.Conditional(condition, yes, no):
            return _agreed(map(of, (yes, no))) if (test := of(condition)) is None else of(yes if test else no)
    return None


def _agreed(found: Iterable[Value]) -> Value:
    distinct = set(found)
    return distinct.pop() if len(distinct) == 1 else None


def _wrapped(value: Value, node: Node) -> Value:
    return value if value is None or 0 <= value < 2**31 else types.type_of(node).wrapped(value)


def _converted(value: Value, to: Type) -> Value:
    return None if value is None or to.is_floating or to.is_pointer else to.wrapped(value)


def _of_name(name: nodes.Identifier | nodes.Member, of: Callable[[Node], Value]) -> Value:
    declared = lookup.declarations(name)
    if not declared:
        if isinstance(name, nodes.Member):
            is_axis = name.name in ("x", "y", "z") and types.type_of(name.owner).name == "dim3"
            part = variables.dimension(name.owner, "xyz".index(name.name)) if is_axis else None
            return of(part) if isinstance(part, Node) else part
        return name.file.rules.data.syntax.constants.get(name.qualified)
    return _agreed(_of_variable(each, of) if isinstance(each, VarDecl) else None for each in declared)


def _of_variable(variable: VarDecl, of: Callable[[Node], Value]) -> Value:
    if variable.value is None and isinstance(enumeration := variable.parent, ClassDecl):
        steps, earlier = 0, enumeration.enumerators[: enumeration.enumerators.index(variable)]
        for steps, other in enumerate(reversed(earlier), 1):
            if other.value:
                return combine("+", of(other.value), steps)
        return steps
    value = variables.only_value(variable)
    return _converted(of(value), types.declared_type(variable)) if value else None


def _of_call(call: nodes.Call, of: Callable[[Node], Value]) -> Value:
    if types.is_type(call.callee):
        is_number = len(call.arguments) == 1 and types.type_of(call).is_integer
        return _converted(of(call.arguments[0]), types.type_of(call)) if is_number else None
    if call.name in ("min", "max") and len(call.arguments) == 2:
        left, right = map(of, call.arguments)
        return None if left is None or right is None else (min if call.name == "min" else max)(left, right)
    if call.name == "max" and "numeric_limits" in call.words and types.type_of(call).is_unsigned:
        return types.type_of(call).wrapped(-1)
    found = [] if call.arguments else functions.callees(call)
    short = [f for f in found if f.body and len(f.body.starts) == 1]
    return _agreed(of(result) for f in short for result in functions.results(f)) if short == found else None


def size_of(measured: Type, near: Node, depth: int = _DEEPEST_CLASS) -> Value:
    """In bytes. A class is the sum of its fields, so that padding makes it no larger than it is."""
    if None in measured.bounds:
        return None
    if measured.pointers:
        one: Value = _POINTER_BYTES
    elif measured.declaration:
        one = _of_class(measured.declaration, depth) if depth else None
    else:
        one = _of_library_type(measured.name, near)
    return None if one is None else one * prod(bound or 0 for bound in measured.bounds)


def _of_library_type(name: str, near: Node) -> Value:
    syntax = near.file.rules.data.syntax
    if bits := Type(name).bits:
        return bits // 8
    if name[-1:] in ("1", "2", "3", "4") and (bits := Type(syntax.results.get(f"{name[:-1]}.x", "")).bits):
        return syntax.sizes.get(f"sizeof({name})", int(name[-1]) * bits // 8)
    return syntax.sizes.get(f"sizeof({name})")


def _of_class(declared: ClassDecl, depth: int) -> Value:
    if declared.body is None:
        return 4 if declared.key == "enum" and not declared.written else None
    groups = (each for each in declared.body.children() if isinstance(each, DeclGroup))
    fields = [
        d for group in groups for d in group.declared if isinstance(d, VarDecl) and not d.says("static")
    ]
    parts = [*map(types.declared_type, fields), *map(types.named_type, declared.bases)]
    sizes = [size_of(part, declared, depth - 1) for part in parts]
    known = [size for size in sizes if size is not None]
    if len(known) < len(sizes) or not known or any(isinstance(f.value, nodes.Unparsed) for f in fields):
        return None
    return max(known) if declared.key == "union" else sum(known)
