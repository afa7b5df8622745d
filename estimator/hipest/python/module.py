"""A parsed Python file: what its names stand for, and what its variables are given."""

import ast
from collections import defaultdict

_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


class Module:
    """Scopes are ignored: a build script or a kernel's wrapper rarely gives one name two meanings."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.parents = _parents(tree)
        self.nodes: list[ast.AST] = [tree, *self.parents]
        self.values: dict[str, list[ast.expr]] = defaultdict(list)
        """What each variable is set to."""
        self.additions: dict[str, list[ast.expr]] = defaultdict(list)
        """What is added to it by `+=`, `append` and `extend`."""
        self.loops: dict[str, list[ast.expr]] = defaultdict(list)
        """What it loops over."""
        self.imports: list[tuple[str, ast.stmt]] = []
        self._aliases: dict[str, str] = {}
        self._starred: list[str] = []
        for node in self.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._note_import(node)
            elif isinstance(node, ast.stmt | ast.comprehension):
                self._note_binding(node)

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

    def _note_binding(self, node: ast.stmt | ast.comprehension) -> None:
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

    def optional_imports(self) -> set[ast.AST]:
        """The imports that the file can do without, or that never run."""
        blocks = (block for node in self.nodes for block in self._optional_statements(node))
        return {n for block in blocks for n in ast.walk(block) if isinstance(n, ast.Import | ast.ImportFrom)}

    def _optional_statements(self, node: ast.AST) -> list[ast.stmt]:
        match node:
            case ast.Try(body, handlers) if any(map(_survives_a_failed_import, handlers)):
                return body
            case ast.If(test, body) if self.resolve(test) == "typing.TYPE_CHECKING":
                return body
            case ast.With([ast.withitem(ast.Call(function))], body) if last_name(function) == "suppress":
                return body
        return []


def _parents(tree: ast.Module) -> dict[ast.AST, ast.AST]:
    """In the order of `ast.walk`, which takes twice as long. Operators and contexts are left out."""
    parents: dict[ast.AST, ast.AST] = {}
    nodes: list[ast.AST] = [tree]
    for node in nodes:
        for field in node._fields:
            if field not in ("ctx", "op", "ops"):
                value = getattr(node, field, None)
                for child in value if isinstance(value, list) else (value,):
                    if isinstance(child, ast.AST):
                        parents[child] = node
                        nodes.append(child)
    return parents


def _survives_a_failed_import(handler: ast.ExceptHandler) -> bool:
    caught = {last_name(node) for node in ast.walk(handler.type)} if handler.type else _IMPORT_ERRORS
    match handler.body[-1]:
        case ast.Raise():
            return False
        case ast.Expr(ast.Call(function)) if last_name(function) == "exit":
            return False
    return not caught.isdisjoint(_IMPORT_ERRORS)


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
