"""The tests of a `setup.py` as conditions of CMake, and the switches that they read."""

import ast
from collections.abc import Mapping

from hipest.model.notes import UNKNOWN, Command
from hipest.python.module import Module, last_name, variable

_DEEPEST = 30
_KEEPING = {"lower", "upper", "strip", "int", "bool", "str", "strtobool"}

Test = tuple[ast.expr, bool]
"""A condition, and the outcome under which something holds."""


class Conditions:
    """Switches are environment variables and command-line flags."""

    def __init__(self, module: Module, tests: Mapping[ast.AST, tuple[Test, ...]]) -> None:
        """`tests` are those that each node stands under."""
        self._module, self._tests = module, tests
        self._known: dict[ast.expr, tuple[str, ...]] = {}
        self.switches: dict[str, Command] = {}
        """The `option` that declares each."""

    def of(self, node: ast.expr) -> tuple[str, ...]:
        if node not in self._known:
            self._known[node] = (UNKNOWN,)  # what a variable that is set from itself finds
            words = self._translated(node)
            self._known[node] = words if len(words) < 200 else (UNKNOWN,)
        return self._known[node]

    def _translated(self, node: ast.expr) -> tuple[str, ...]:
        match node:
            case ast.BoolOp(operator, operands):
                word = "AND" if isinstance(operator, ast.And) else "OR"
                return tuple(w for operand in operands for w in (word, "(", *self.of(operand), ")"))[1:]
            case ast.UnaryOp(ast.Not(), operand):
                return "NOT", "(", *self.of(operand), ")"
            case ast.Compare(left, [operator], [right]):
                negated = isinstance(operator, ast.NotEq | ast.NotIn | ast.IsNot)
                return ("NOT",) * negated + ("(", *self._comparison(left, operator, right), ")")
            case ast.Constant(bool() as constant):
                return ("ON" if constant else "OFF",)
            case ast.Name() if len(given := self._module.assigned(node)) == 1:
                return self.of(given[0])
            case ast.Name() if (given := self._module.assigned(node)) and all(map(_is_truth, given)):
                return self._flag(given)
        return (self._switch(node),)

    def _flag(self, given: list[ast.expr]) -> tuple[str, ...]:
        """A variable that is set to True in some arms and to False in others, or before them."""
        if len({self._tests[value] for value in given}) < len(given):  # as in `try` and `except`
            return (UNKNOWN,)
        usual = any(ast.literal_eval(value) for value in given if not self._tests[value])
        words = ["OFF"]
        for value in (value for value in given if ast.literal_eval(value) != usual):
            words += ["OR", "(", "ON"]
            for test, outcome in self._tests[value]:
                words += ["AND", *["NOT"] * (not outcome), "(", *self.of(test), ")"]
            words.append(")")
        return ("NOT",) * usual + ("(", *words, ")")

    def _comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> tuple[str, ...]:
        match left, operator, right:
            case ast.Constant(str() as name), ast.In() | ast.NotIn(), _ if variable(right) in (
                "sys.argv",
                "os.environ",
            ):
                return (self._declared(name, "", left.lineno),)
            case _, ast.Is() | ast.IsNot(), ast.Constant(None):
                return "NOT", self._switch(left)
            case _, ast.Eq() | ast.NotEq(), ast.Constant(value):
                values = [value]
            case _, ast.In() | ast.NotIn(), ast.List(items) | ast.Tuple(items) | ast.Set(items):
                values = [item.value if isinstance(item, ast.Constant) else UNKNOWN for item in items]
            case _:
                return (UNKNOWN,)
        return tuple(w for value in values for w in ("OR", self._switch(left), "STREQUAL", f'"{value!s}'))[1:]

    def _switch(self, node: ast.expr) -> str:
        """The switch whose value an expression has. Such names as `torch.version.hip` have no default."""
        for _ in range(_DEEPEST):
            match node:
                case ast.Call(function, [ast.Constant(str() as name), *rest]) if _reads_switch(function):
                    given = [*rest, *(keyword.value for keyword in node.keywords)]
                    is_flag = name.startswith("--")  # what follows is then its environment variable
                    default = given[0] if given and not is_flag else ast.Constant(None)
                    if not isinstance(default, ast.Constant):
                        break
                    return self._declared(
                        name, "" if default.value is None else str(default.value), node.lineno
                    )
                case ast.Call(ast.Attribute(inner, name), []) | ast.Call(ast.Name(name), [inner]) if (
                    name in _KEEPING
                ):
                    node = inner
                case ast.Name() if len(given := self._module.assigned(node)) == 1:
                    node = given[0]
                case _:
                    break
        return self._module.resolve(node) or UNKNOWN

    def _declared(self, name: str, default: str, line: int) -> str:
        self.switches.setdefault(name, Command("option", (f'"{name}', '"', f'"{default}'), line))
        return name


def _is_truth(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, bool)


def _reads_switch(function: ast.expr) -> bool:
    name = last_name(function).lower()
    if name == "get":
        return isinstance(function, ast.Attribute) and last_name(function.value) == "environ"
    return "env" in name or "flag" in name
