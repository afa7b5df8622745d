"""The paths or other strings that a Python expression may give, worked out without running it."""

import ast
import re
from collections.abc import Iterable
from itertools import islice, product
from typing import NamedTuple

from hipest.model.notes import UNKNOWN
from hipest.python.module import Module, last_name, variable

_MOST_STRINGS = 2000
_LONGEST = 500
_DEEPEST = 40
_KEEPING = {
    *("abspath", "realpath", "normpath", "relpath", "fspath", "resolve", "absolute", "as_posix"),
    *("relative_to", "str", "list", "tuple", "set", "sorted", "glob", "iglob"),
}


class Value(NamedTuple):
    strings: tuple[str, ...] = (UNKNOWN,)
    is_list: bool = False


def _either(values: Iterable[Value], is_list: bool = False) -> Value:
    values = list(values)
    strings = tuple(dict.fromkeys(string for value in values for string in value.strings))
    is_list = is_list or any(value.is_list for value in values)
    return Value(strings if len(strings) <= _MOST_STRINGS else (UNKNOWN,), is_list)


def _joined(values: Iterable[Value], separator: str = "", is_list: bool = False) -> Value:
    choices = islice(product(*(value.strings for value in values)), _MOST_STRINGS + 1)
    strings = (separator.join(parts) for parts in choices)
    return _either([Value(tuple(s if len(s) <= _LONGEST else UNKNOWN for s in strings))], is_list)


class Evaluator:
    """Every branch counts as taken, and `__file__` lies in the current folder."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._variables: dict[str, Value] = {"__file__": Value(("./file",))}

    def value(self, node: ast.expr, depth: int = 0) -> Value:
        def of(*nodes: ast.expr) -> list[Value]:
            return [self.value(inner, depth + 1) for inner in nodes]

        match node if depth < _DEEPEST else None:
            case ast.Constant(str() | int() as constant) if isinstance(constant, str) or constant < 2**64:
                return Value((str(constant),))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
                return _either(of(*items), True)
            case ast.ListComp(item) | ast.GeneratorExp(item) | ast.SetComp(item) | ast.Starred(item):
                return _either(of(item), True)
            case ast.IfExp(_, first, second):
                return _either(of(first, second))
            case ast.JoinedStr(parts):
                return _joined(of(*(p.value if isinstance(p, ast.FormattedValue) else p for p in parts)))
            case ast.BinOp(left, operator, right):
                return _operation(operator, of(left, right))
            case ast.Attribute(path, "parent"):
                return _joined([*of(path), Value(("..",))], "/")
            case ast.Call(function, given):
                owner = function.value if isinstance(function, ast.Attribute) else None
                is_method = owner is not None and (
                    isinstance(owner, ast.Call) or not self._module.resolve(owner)
                )
                return _call(last_name(function), of(owner) if owner and is_method else [], of(*given))
            case ast.Name() | ast.Attribute():
                return self._variable(node, depth)
        return Value()

    def _variable(self, node: ast.expr, depth: int) -> Value:
        name, module = variable(node), self._module
        if name not in self._variables:
            self._variables[name] = Value((), True)  # what `x = x + [...]` finds on its right
            given = [self.value(value, depth + 1) for value in module.assigned(node)]
            given += [Value(self.value(value, depth + 1).strings) for value in module.loops.get(name, ())]
            added = [self.value(value, depth + 1) for value in module.added(node)]
            self._variables[name] = _either([*(given or [Value()]), *added])
        return self._variables[name]


def _operation(operator: ast.operator, sides: list[Value]) -> Value:
    if isinstance(operator, ast.Add):
        return _either(sides) if any(side.is_list for side in sides) else _joined(sides)
    if isinstance(operator, ast.Mod):
        return _filled(sides[0], r"%(?:\(\w+\))?\d*[sd]")
    return _joined(sides, "/") if isinstance(operator, ast.Div) else Value()


def _filled(template: Value, field: str) -> Value:
    return Value(tuple(re.sub(field, "*", string) for string in template.strings))


def _call(name: str, owner: list[Value], given: list[Value]) -> Value:
    operands = owner + given
    if not operands:
        return Value((".",)) if name in ("getcwd", "cwd", "Path") else Value()
    if owner and name in ("glob", "rglob"):
        return _joined([*owner, Value(), *given] if name == "rglob" else operands, "/", True)
    if name in ("Path", "PurePath", "joinpath") or (name == "join" and not owner):
        return _joined(operands, "/")
    if name == "dirname":
        return _joined([operands[0], Value(("..",))], "/")
    if name == "format":
        return _filled(operands[0], r"\{[^{}]*\}")
    if name in _KEEPING:
        return _either(operands[:1], "glob" in name)
    return Value()
