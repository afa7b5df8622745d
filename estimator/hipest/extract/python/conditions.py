"""The tests in a Python file: what they guard, which switches they read, and their value on ROCm."""

import ast
import re
from collections.abc import Iterable
from functools import cached_property, reduce

from hipest.builds.interpreter import UNDECIDED, Truth
from hipest.builds.setup_py import Condition, decided
from hipest.extract.python.module import Module, last_name, variable
from hipest.rules.ecosystem import PythonWords

Test = tuple[ast.expr, bool]
"""An expression, and the outcome under which something holds."""
OPEN: Condition = ("?",)
DEEPEST = 30
_ROCM: Condition = ("rocm", "?")
_LONGEST = 200
_KEEPING = {"lower", "upper", "strip", "int", "bool", "str", "strtobool"}


def negated(condition: Condition, outcome: bool = False) -> Condition:
    return condition if outcome else ("not", *condition)


def joined(operator: str, conditions: Iterable[Condition]) -> Condition:
    parts = list(conditions) or [("yes" if operator == "and" else "no",)]
    return OPEN if sum(map(len, parts)) > _LONGEST else reduce(lambda a, b: (operator, *a, *b), parts)


class Conditions:
    def __init__(self, module: Module, words: PythonWords) -> None:
        self._module, self._words = module, words
        self._known: dict[ast.expr, Condition] = {}
        self._depth = 0
        self.switches: dict[str, tuple[str, int]] = {}
        """Those of the conditions so far, each with its default and its line."""

    @cached_property
    def around(self) -> dict[ast.AST, tuple[Test, ...]]:
        """The tests that each node stands under. What follows `if a: return` stands under `not a`."""
        tests: dict[ast.AST, tuple[Test, ...]] = {self._module.tree: ()}
        for node in self._module.nodes:  # parents come first
            tests |= dict.fromkeys(ast.iter_child_nodes(node), outer := tests[node])
            is_test = isinstance(node, ast.If | ast.IfExp)
            for outcome, field in ((True, "body"), (False, "orelse")):
                block = getattr(node, field, [])
                inner = (*outer, (node.test, outcome)) if is_test else outer  # type: ignore[attr-defined]
                for child in block if isinstance(block, list) else [block]:
                    tests[child] = inner = inner[:DEEPEST]
                    if isinstance(child, ast.If):
                        arms = ((False, child.body), (True, child.orelse))
                        inner += tuple((child.test, rest) for rest, arm in arms if _returns(arm))
        return tests

    def on_rocm(self, node: ast.expr) -> bool | None:
        """Whether an expression is true on ROCm, or None if that is not known or it does not ask."""
        if "rocm" not in (condition := self.of(node)):
            return None
        return decided(iter(condition), lambda *_: UNDECIDED, lambda _: Truth(True)).value

    @cached_property
    def rocm_tests(self) -> dict[ast.If, bool]:
        ifs = self._module.of(ast.If)
        return {node: value for node in ifs if (value := self.on_rocm(node.test)) is not None}

    @cached_property
    def lines_off_on_rocm(self) -> set[int]:
        """A `raise` is no guard."""
        never = {(node.test, not value) for node, value in self.rocm_tests.items()}
        return {
            line
            for node in (self._module.nodes if never else [])
            if isinstance(node, ast.stmt) and not never.isdisjoint(self.around[node])
            if never.isdisjoint(self.around[self._module.parents[node]])
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
        }

    def of(self, node: ast.expr) -> Condition:
        if node not in self._known and self._depth < DEEPEST:
            self._known[node] = OPEN  # what a variable that is set from itself finds
            self._depth += 1
            self._known[node] = self._translated(node)
            self._depth -= 1
        return self._known.get(node, OPEN)

    def of_all(self, tests: Iterable[Test]) -> Condition:
        return joined("and", (negated(self.of(test), outcome) for test, outcome in tests))

    def _translated(self, node: ast.expr) -> Condition:
        match node:
            case ast.BoolOp(operator, operands):
                return joined("and" if isinstance(operator, ast.And) else "or", map(self.of, operands))
            case ast.UnaryOp(ast.Not(), operand):
                return negated(self.of(operand))
            case ast.Compare(left, [operator], [right]):
                holds = not isinstance(operator, ast.NotEq | ast.NotIn | ast.IsNot)
                return negated(self._comparison(left, operator, right), holds)
            case ast.Constant(bool() as constant):
                return ("yes" if constant else "no",)
            case ast.IfExp(test, first, second):
                ways = [(test, True), (first, True)], [(test, False), (second, True)]
                return joined("or", map(self.of_all, ways))
            case ast.Call(ast.Name("bool"), [inner]):
                return self.of(inner)
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str() as name), *_]):
                return self._named(ast.Attribute(owner, name))
            case ast.Call(ast.Name("hasattr"), [owner, ast.Constant(str() as name)]):
                return joined("or", [self._named(ast.Attribute(owner, name)), OPEN])
            case ast.Call(function, []) if re.fullmatch(self._words.false_calls_on_rocm, last_name(function)):
                return negated(_ROCM)
        return self._named(node)

    def _named(self, node: ast.expr) -> Condition:
        named = node.func if isinstance(node, ast.Call) and not node.args else node
        name = self._module.resolve(named) or variable(named) or last_name(named)
        if re.fullmatch(self._words.false_on_rocm, name):
            return negated(_ROCM)
        given, own = self._module.assigned(node), OPEN
        if len(given) == 1:
            own = self.of(given[0])
        elif given and all(isinstance(getattr(value, "value", None), bool) for value in given):
            own = self._flag(given)
        elif switch := self._switch(node):
            own = "set", switch
        return ("rocm", *own) if re.fullmatch(self._words.true_on_rocm, name) else own

    def _flag(self, given: list[ast.expr]) -> Condition:
        """A variable that is set to True in some arms and to False in others, or before them."""
        if len({self.around[value] for value in given}) < len(given):  # as in `try` and `except`
            return OPEN
        usual = any(ast.literal_eval(value) for value in given if not self.around[value])
        changes = (self.of_all(self.around[value]) for value in given if ast.literal_eval(value) != usual)
        return negated(joined("or", changes), not usual)

    def _comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Condition:
        is_equality = isinstance(operator, ast.Is | ast.IsNot | ast.Eq | ast.NotEq)
        is_search = isinstance(operator, ast.In | ast.NotIn)
        is_given = is_search and variable(right) in ("sys.argv", "os.environ")
        backends = self._words.triton_backends
        match left, right:
            case ast.Constant(str() as name), _ if is_given:
                return "set", self._declared(name, "", left.lineno)
            case _, ast.Constant(None) if is_equality:
                return negated(self.of(left))
            case ast.Attribute(_, "backend"), ast.Constant(str() as name) if is_equality and name in backends:
                return negated(_ROCM, backends[name])
            case _, ast.Constant() if is_equality:
                values = [right]
            case _, ast.List(values) | ast.Tuple(values) | ast.Set(values) if is_search:
                pass
            case _:
                return OPEN
        switch = self._switch(left)
        texts = (str(value.value) if isinstance(value, ast.Constant) else None for value in values)
        return joined("or", (("is", switch, text) if switch and text is not None else OPEN for text in texts))

    def _switch(self, node: ast.expr, depth: int = 0) -> str:
        """The switch whose value an expression has, if any."""
        match node if depth < DEEPEST else None:
            case ast.Call(function, [ast.Constant(str() as name), *rest], keywords) if _reads_switch(
                function
            ):
                given = [*rest, *(keyword.value for keyword in keywords)]
                is_flag = name.startswith("--")  # what follows is then its environment variable
                default = given[0] if given and not is_flag else ast.Constant(None)
                if isinstance(default, ast.Constant):
                    text = "" if default.value is None else str(default.value)
                    return self._declared(name, text, node.lineno)
            case ast.Call(ast.Attribute(inner, name), []) | ast.Call(ast.Name(name), [inner]):
                return self._switch(inner, depth + 1) if name in _KEEPING else ""
            case ast.Name() if len(given := self._module.assigned(node)) == 1:
                return self._switch(given[0], depth + 1)
        return ""

    def _declared(self, name: str, default: str, line: int) -> str:
        self.switches.setdefault(name, (default, line))
        return name


def _returns(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], ast.Return)


def _reads_switch(function: ast.expr) -> bool:
    name = last_name(function).lower()
    if name == "get":
        return isinstance(function, ast.Attribute) and last_name(function.value) == "environ"
    return "env" in name or "flag" in name
