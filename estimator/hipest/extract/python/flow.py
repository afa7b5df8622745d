"""Where the value of a Python expression goes within its file."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import cast

from hipest.extract.python.conditions import DEEPEST, Conditions
from hipest.extract.python.module import Module, last_name, stops, variable
from hipest.util.groups import group_by

Function = ast.FunctionDef | ast.AsyncFunctionDef
Holder = tuple[str, Function | None]
"""A variable or `function()`, and the function that it is local to."""
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_RUN_ERRORS = {
    *("Exception", "BaseException", "OSError", "FileNotFoundError", "IOError", "EnvironmentError"),
    *("CalledProcessError", "SubprocessError", "RuntimeError", "AttributeError", "TypeError"),
}
"""What a missing program or library raises, or a version that is None."""
_MOST_PARTS = 12
"""A dotted name with more is a chain of method calls, and no name that a rule can be about."""


class Flow:
    def __init__(self, module: Module, conditions: Conditions) -> None:
        self.module, self.conditions = module, conditions
        self.parents = module.parents
        self._makers: dict[str, str] = {}
        self._caught: dict[Function, bool] = {}

    def named(self, pattern: str) -> Iterator[tuple[str, ast.expr]]:
        """The expressions whose whole dotted name matches."""
        names = filter(re.compile(pattern).fullmatch, self._by_name)
        return ((name, node) for name in names for node in self._by_name[name])

    @cached_property
    def _by_name(self) -> dict[str, list[ast.expr]]:
        found: dict[str, list[ast.expr]] = defaultdict(list)
        for node in self._loaded():
            if name := self.dotted(node):
                found[name].append(node)
        return found

    def _loaded(self) -> Iterator[ast.expr]:
        named = cast(Iterator[ast.Name | ast.Attribute], self.module.of(ast.Name, ast.Attribute))
        return (node for node in named if isinstance(node.ctx, ast.Load))

    def dotted(self, node: ast.expr) -> str:
        """As `Module.resolve`, but through calls and variables too: `cuda.get_device_properties.major`."""
        if name := self.module.resolve(node):
            return name
        owner = self._made_by(node.value) if isinstance(node, ast.Attribute) else ""
        return f"{owner}.{last_name(node)}" if owner and owner.count(".") < _MOST_PARTS else ""

    def _made_by(self, node: ast.expr) -> str:
        """The dotted name of an object, or of the call that gave it."""
        if isinstance(node, ast.Call):
            return self.dotted(node.func)
        if not (values := self.module.assigned(node)):
            return self.dotted(node)
        if (name := variable(node)) not in self._makers:
            self._makers[name] = ""  # what `x = x.view()` finds on its right
            self._makers[name] = next(filter(None, map(self._made_by, values)), "")
        return self._makers[name]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def function_of(self, node: ast.AST) -> Function | None:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, Function)), None)

    def runs_on_rocm(self, node: ast.expr) -> bool:
        """False where a test for ROCm skips it, or decides the `and` or `or` that it is part of."""
        on_rocm = self.conditions.on_rocm
        for inner, outer in pairwise([node, *self.ancestors(node)]):
            if isinstance(outer, ast.BoolOp):
                others = (on_rocm(operand) for operand in outer.values if operand is not inner)
                if isinstance(outer.op, ast.Or) in others:
                    return False
        return all(on_rocm(test) in (outcome, None) for test, outcome in self.conditions.around[node])

    def is_caught(self, node: ast.AST, depth: int = 0) -> bool:
        """Whether it stands in a `try` that goes on after a failure, or each call of its function does."""
        for inner, outer in pairwise([node, *self.ancestors(node)]):
            if isinstance(outer, ast.Try) and inner in outer.body:
                return any(_survives(handler, _RUN_ERRORS) for handler in outer.handlers)
            if isinstance(outer, Function):
                if outer not in self._caught and depth < DEEPEST:
                    self._caught[outer] = False  # what a function that calls itself finds
                    calls = self.calls_of(outer)
                    self._caught[outer] = bool(calls) and all(self.is_caught(c, depth + 1) for c in calls)
                return self._caught.get(outer, False)
        return False

    def is_lazy(self, node: ast.AST) -> bool:
        """Whether it stands in a function that the file does not run as it loads or starts."""
        function = self.function_of(node)
        if function is None or function.name == "main":
            return False
        callers = map(self.function_of, self.calls_of(function))
        return all(caller and caller.name != "main" for caller in callers)

    def is_optional(self, an_import: ast.stmt) -> bool:
        """Whether the file can do without it, or never runs it."""
        for inner, outer in pairwise([an_import, *self.ancestors(an_import)]):
            match outer:
                case ast.Try(body, handlers) if inner in body and any(
                    _survives(h, _IMPORT_ERRORS) for h in handlers
                ):
                    return True
                case ast.If(test, body) if (
                    self.module.resolve(test) == "typing.TYPE_CHECKING" and inner in body
                ):
                    return True
                case ast.With([ast.withitem(ast.Call(function))]) if last_name(function) == "suppress":
                    return True
        return an_import.lineno in self.conditions.lines_off_on_rocm

    def carriers(self, start: ast.expr, followed: set[Holder]) -> Iterator[ast.expr]:
        """The expression, and the variables and calls of the file's functions that give its value.

        What is in `followed` is passed over, so that many values of one variable cost no more than one.
        """
        pending = [start]
        while pending:
            yield (node := pending.pop())
            parent = self.parents[node]
            if isinstance(parent, ast.NamedExpr | ast.IfExp) and getattr(parent, "test", None) is not node:
                pending.append(parent)
            for holder in (holder for holder in self._holders(node) if holder not in followed):
                followed.add(holder)
                pending += self._calls.get(holder) or self._reads.get(holder, ())

    def calls_of(self, function: Function) -> Sequence[ast.Call]:
        return self._calls.get((f"{function.name}()", None), [])

    def _holders(self, node: ast.expr) -> list[Holder]:
        function = self.function_of(node)
        match self.parents[node]:
            case ast.Assign(targets, value) if value is node:
                names = [variable(each) for target in targets for each in getattr(target, "elts", [target])]
            case ast.AnnAssign(target, _, value) | ast.NamedExpr(target, value) if value is node:
                names = [variable(target)]
            case ast.Return() if function:
                return [(f"{function.name}()", None)]
            case _:
                return []
        return [(name, None if "." in name else function) for name in names]

    @cached_property
    def _reads(self) -> dict[Holder, list[ast.expr]]:
        reads: dict[Holder, list[ast.expr]] = defaultdict(list)
        for node in filter(variable, self._loaded()):
            for scope in {None, self.function_of(node)}:
                reads[variable(node), scope].append(node)
        return reads

    @cached_property
    def _calls(self) -> Mapping[Holder, Sequence[ast.Call]]:
        own = (call for call in self.module.of(ast.Call) if not self.module.resolve(call.func))
        return group_by(lambda call: (f"{last_name(call.func)}()", None), own)


def _survives(handler: ast.ExceptHandler, errors: set[str]) -> bool:
    caught = {last_name(node) for node in ast.walk(handler.type)} if handler.type else errors
    return not stops(handler.body[-1]) and not caught.isdisjoint(errors)
