"""The Python statements that a test for ROCm keeps from running there."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from hipest.python.module import Module, last_name, variable
from hipest.rules.ecosystem import PythonWords

_DEEPEST = 8


class RocmGuards:
    def __init__(self, module: Module, words: PythonWords) -> None:
        self._module, self._words = module, words

    def value(self, node: ast.expr) -> bool | None:
        """Whether an expression is true on ROCm, or None if that is not known."""
        return _on_rocm(self._module, self._words, node, _DEEPEST)

    @cached_property
    def tests(self) -> dict[ast.If, bool]:
        ifs = (node for node in self._module.nodes if isinstance(node, ast.If))
        return {node: value for node in ifs if (value := self.value(node.test)) is not None}

    @cached_property
    def lines_off(self) -> set[int]:
        return {
            line
            for statement in (_not_run(self._module, self.tests) if self.tests else ())
            for line in range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
        }


def lines_off_on_rocm(module: Module, words: PythonWords) -> set[int]:
    return RocmGuards(module, words).lines_off


def _not_run(module: Module, tests: dict[ast.If, bool]) -> Iterator[ast.stmt]:
    for node, value in tests.items():
        yield from node.orelse if value else node.body
    # After `if is_rocm: return`, the rest of the block is not reached. A `raise` is no guard.
    for parent in module.nodes:
        block = getattr(parent, "body", None)
        for index, statement in enumerate(block if isinstance(block, list) else ()):
            if statement in tests:
                taken = statement.body if tests[statement] else statement.orelse
                if block and taken and isinstance(taken[-1], ast.Return):
                    yield from block[index + 1 :]


def _on_rocm(module: Module, words: PythonWords, node: ast.expr, depth: int) -> bool | None:
    if not depth:
        return None

    def value_of(inner: ast.expr, negated: bool = False) -> bool | None:
        value = _on_rocm(module, words, inner, depth - 1)
        return None if value is None else value != negated

    match node:
        case ast.UnaryOp(ast.Not(), inner):
            return value_of(inner, negated=True)
        case ast.Compare(
            inner, [ast.Is() | ast.Eq() | ast.IsNot() | ast.NotEq() as op], [ast.Constant(None)]
        ):
            return value_of(inner, negated=isinstance(op, ast.Is | ast.Eq))
        case ast.Compare(inner, [ast.Eq() | ast.NotEq() as op], [ast.Constant(str() as name)]) if (
            last_name(inner) == "backend"
            and isinstance(inner, ast.Attribute)
            and name in words.kernels.triton_back_ends
        ):
            return words.kernels.triton_back_ends[name] == isinstance(op, ast.Eq)
        case ast.BoolOp(operator, operands):
            values, decisive = {value_of(operand) for operand in operands}, isinstance(operator, ast.Or)
            return decisive if decisive in values else None if None in values else not decisive
        case ast.Call(ast.Name("bool"), [inner]):
            return value_of(inner)
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str() as name), *_]):
            return value_of(ast.Attribute(owner, name))
        case ast.Call(ast.Name("hasattr"), [owner, ast.Constant(str() as name)]):
            return value_of(ast.Attribute(owner, name)) or None
        case ast.Call(function, []):
            is_nvidias = re.fullmatch(words.false_calls_on_rocm, last_name(function))
            return False if is_nvidias else _known(module, words, function)
    if (known := _known(module, words, node)) is not None:
        return known
    assigned = module.assigned(node)
    return value_of(assigned[0]) if len(assigned) == 1 else None


def _known(module: Module, words: PythonWords, node: ast.expr) -> bool | None:
    name = module.resolve(node) or variable(node) or last_name(node)
    if re.fullmatch(words.true_on_rocm, name):
        return True
    return False if re.fullmatch(words.false_on_rocm, name) else None
