"""A parsed Python file: what its names stand for, and the strings that its expressions may give."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import compress, islice, product
from typing import NamedTuple, TypeVar, cast

from hipest.model.notes import DEEPEST, UNKNOWN

_Node = TypeVar("_Node", bound=ast.AST)
_MOST_STRINGS = 2000
_LONGEST = 500
_KEEPING = {
    *("abspath", "realpath", "normpath", "relpath", "fspath", "resolve", "absolute", "as_posix"),
    *("relative_to", "str", "list", "tuple", "set", "sorted", "glob", "iglob"),
}


class Value(NamedTuple):
    strings: tuple[str, ...] = (UNKNOWN,)
    is_list: bool = False


class Module:
    """Scopes are ignored: a build script or a kernel's wrapper rarely gives one name two meanings."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.parents = _parents(tree)
        self.nodes: list[ast.AST] = [tree, *self.parents]
        self._kinds = [*map(type, self.nodes)]
        self.values: dict[str, list[ast.expr]] = defaultdict(list)
        """What each variable is set to."""
        self.additions: dict[str, list[ast.expr]] = defaultdict(list)
        """What is added to it by `+=`, `append` and `extend`."""
        self.loops: dict[str, list[ast.expr]] = defaultdict(list)
        """What it loops over."""
        self.imports: list[tuple[str, ast.stmt]] = []
        self._aliases: dict[str, str] = {}
        self._starred: list[str] = []
        self._known: dict[str, Value] = {"__file__": Value(("./file",))}
        for statement in self.of(ast.Import, ast.ImportFrom):
            self._note_import(cast(ast.Import | ast.ImportFrom, statement))
        for node in self.of(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.For, ast.comprehension):
            self._note_binding(node)
        self.packages = {name.partition(".")[0] for name, _ in self.imports}
        self.calls = sorted(self.of(ast.Call), key=lambda call: call.lineno)

    def of(self, *kinds: type[_Node]) -> Iterator[_Node]:
        """The nodes of these classes, parents first."""
        return compress(cast(list[_Node], self.nodes), map({*kinds}.__contains__, self._kinds))

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        if isinstance(node, ast.ImportFrom) and node.level:
            return
        for alias in node.names:
            if isinstance(node, ast.Import):
                full, top = alias.name, alias.name.partition(".")[0]
                self._aliases[alias.asname or top] = full if alias.asname else top
            elif alias.name == "*":
                self._starred.append(full := node.module or "")
            else:
                self._aliases[alias.asname or alias.name] = full = f"{node.module}.{alias.name}"
            self.imports.append((full, node))

    def _note_binding(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    self.values[variable(target)].append(value)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.values[variable(target)].append(value)
            case ast.AugAssign(target, ast.Add(), value):
                self.additions[variable(target)].append(value)
            case ast.Expr(ast.Call(ast.Attribute(owner, "append" | "extend" | "insert"), [*_, value])):
                self.additions[variable(owner)].append(value)
            case ast.For(ast.Name(name), values) | ast.comprehension(ast.Name(name), values):
                self.loops[name].append(values)

    def assigned(self, node: ast.expr) -> list[ast.expr]:
        name = variable(node)
        return self.values.get(name, []) if name else []

    def added(self, node: ast.expr) -> list[ast.expr]:
        name = variable(node)
        return sorted(self.additions.get(name, []), key=lambda value: value.lineno) if name else []

    def resolve(self, node: ast.expr) -> str:
        """The dotted name that an expression has through the file's imports, or nothing."""
        parts = []
        while isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return ""
        root = self._aliases.get(node.id)
        if root is None and self._starred and node.id not in self.values:
            root = f"{self._starred[-1]}.{node.id}"
        return ".".join([root, *reversed(parts)]) if root else ""

    def value(self, node: ast.expr, depth: int = 0) -> Value:
        """Every branch counts as taken, and `__file__` lies in the current folder."""

        def of(*nodes: ast.expr) -> list[Value]:
            return [self.value(inner, depth + 1) for inner in nodes]

        match node if depth < DEEPEST else None:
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
            case ast.Call(ast.Attribute(owner, name), given) if not self.resolve(owner):
                return _call(name, of(owner), of(*given))
            case ast.Call(function, given):
                return _call(last_name(function), [], of(*given))
            case ast.Name() | ast.Attribute():
                return self._variable(node, depth)
        return Value()

    def _variable(self, node: ast.expr, depth: int) -> Value:
        name = variable(node)
        if name not in self._known:
            self._known[name] = Value((), True)  # what `x = x + [...]` finds on its right
            given = [self.value(value, depth + 1) for value in self.assigned(node)]
            given += [Value(self.value(value, depth + 1).strings) for value in self.loops.get(name, ())]
            added = [self.value(value, depth + 1) for value in self.added(node)]
            self._known[name] = _either([*(given or [Value()]), *added])
        return self._known[name]


def _parents(tree: ast.Module) -> dict[ast.AST, ast.AST]:
    """In the order of `ast.walk`, which takes twice as long. Operators and contexts are left out."""
    parents: dict[ast.AST, ast.AST] = {}
    nodes: list[ast.AST] = [tree]
    for node in nodes:
        for field in _with_nodes(node._fields):
            value = getattr(node, field, None)
            for child in value if type(value) is list else (value,):
                if isinstance(child, ast.AST):
                    parents[child] = node
                    nodes.append(child)
    return parents


@cache
def _with_nodes(fields: tuple[str, ...]) -> list[str]:
    plain = ("ctx", "op", "ops", "id", "attr", "arg", "kind", "type_comment")
    return [field for field in fields if field not in plain]


def _either(values: Iterable[Value], is_list: bool = False) -> Value:
    values = list(values)
    strings = tuple(dict.fromkeys(string for value in values for string in value.strings))
    is_list = is_list or any(value.is_list for value in values)
    return Value(strings if len(strings) <= _MOST_STRINGS else (UNKNOWN,), is_list)


def _joined(values: Iterable[Value], separator: str = "", is_list: bool = False) -> Value:
    choices = islice(product(*(value.strings for value in values)), _MOST_STRINGS + 1)
    strings = (separator.join(parts) for parts in choices)
    return _either([Value(tuple(s if len(s) <= _LONGEST else UNKNOWN for s in strings))], is_list)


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


def variable(node: ast.AST) -> str:
    """`name` or `owner.name`; nothing for any other expression."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(owner), name):
            return f"{owner}.{name}"
    return ""


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def arguments(call: ast.Call, *places: int | str) -> list[ast.expr]:
    """The arguments at these positions or keywords."""
    by_position = [call.args[n] for n in places if isinstance(n, int) and n < len(call.args)]
    return by_position + [keyword.value for keyword in call.keywords if keyword.arg in places]


def called(node: ast.AST) -> str:
    """The last name of the function, if a statement is nothing but a call."""
    return (
        last_name(node.value.func) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else ""
    )


def stops(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) or called(node) == "exit"
