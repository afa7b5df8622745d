"""Says in CMake's terms what a `setup.py` builds, so that one evaluator serves both."""

import ast
from collections import defaultdict, deque
from collections.abc import Iterator

from hipest.builds.setup_conditions import Conditions, Test
from hipest.model.notes import UNKNOWN, Command
from hipest.python.module import Module, arguments, last_name
from hipest.python.values import Evaluator

_DEEPEST = 30
_MOST_NODES = 100_000
_FLAG_KEYWORDS = {
    "extra_compile_args": "",
    "extra_cuda_cflags": "",
    "define_macros": "-D",
    "include_dirs": "-I",
}


class SetupScript:
    """What a test guards is known by where it stands, so the order of the statements does not matter."""

    def __init__(self, module: Module) -> None:
        self._module, self._values = module, Evaluator(module)
        self._tests: dict[ast.AST, tuple[Test, ...]] = {module.tree: ()}
        self._conditions = Conditions(module, self._tests)
        self._functions = {node.name for node in module.nodes if isinstance(node, ast.FunctionDef)}
        self._left = _MOST_NODES
        loads = defaultdict(list)
        for node in module.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                loads[node.id].append(node)
        self._uses = {value: loads[name] for name, values in module.values.items() for value in values}
        for node in module.nodes:  # parents come first
            self._tests |= dict.fromkeys(ast.iter_child_nodes(node), around := self._tests[node])
            if isinstance(node, ast.If | ast.IfExp) and len(around) < _DEEPEST:
                for outcome, arm in ((True, node.body), (False, node.orelse)):
                    inner = arm if isinstance(arm, list) else [arm]
                    self._tests |= dict.fromkeys(inner, (*around, (node.test, outcome)))

    def commands(self) -> tuple[Command, ...]:
        calls = [node for node in self._module.nodes if isinstance(node, ast.Call)]
        built = [
            command
            for call in sorted(calls, key=lambda call: call.lineno)
            if last_name(call.func).lower().endswith("extension") and arguments(call, 1, "sources")
            for command in self._extension(call)
        ]
        tests = [self._statement(node) for node in self._module.nodes if isinstance(node, ast.If)]
        return (*self._conditions.switches.values(), *tests, *built) if built else ()

    def _statement(self, node: ast.If) -> Command:
        """With empty arms: it tells which lines run."""
        arms = [Command("arm", self._conditions.of(node.test), node.lineno, node.body[-1].end_lineno or 0)]
        if node.orelse:
            arms.append(Command("arm", (), node.orelse[0].lineno, node.end_lineno or 0))
        return Command("if", body=tuple(arms))

    def _extension(self, call: ast.Call) -> Iterator[Command]:
        names = [name for node in arguments(call, 0, "name") for name in self._values.value(node).strings]
        name = names[0] if len(names) == 1 and UNKNOWN not in names[0] else f"extension at line {call.lineno}"
        around = self._tests[call]
        if len(uses := self._uses.get(call, [])) == 1:  # it is built where its variable is used
            around += self._tests[uses[0]]
        yield self._guarded(Command("add_library", (f'"{name}',), call.lineno), around)
        lists = [("target_sources", "", node) for node in arguments(call, 1, "sources")]
        lists += [
            ("target_compile_options", prefix, node)
            for keyword, prefix in _FLAG_KEYWORDS.items()
            for node in arguments(call, keyword)
        ]
        for command, prefix, start in lists:
            for node, tests in self._items(start, around, prefix == "-D"):
                words = (f'"{prefix}{text}' for text in self._strings(node))
                yield self._guarded(Command(command, (f'"{name}', *words), node.lineno), tests)

    def _strings(self, node: ast.expr) -> list[str]:
        match node:
            case ast.Tuple([name, value]):  # a macro
                values = [f"={text}" for text in self._values.value(value).strings[:1]]
                is_bare = isinstance(value, ast.Constant) and value.value is None
                return [text + "".join(values) * (not is_bare) for text in self._values.value(name).strings]
        return list(self._values.value(node).strings)

    def _items(
        self, start: ast.expr, around: tuple[Test, ...], pairs: bool
    ) -> Iterator[tuple[ast.expr, tuple[Test, ...]]]:
        """The items of a list, each with the tests that it passes on its way there."""
        pending = deque([(start, around)])
        seen: dict[ast.expr, list[set[Test]]] = defaultdict(list)
        while pending:
            node, outer = pending.popleft()
            tests = tuple(dict.fromkeys((*outer, *self._tests[node])))[:_DEEPEST]
            self._left -= 1 + len(seen[node])
            if any(earlier.issubset(tests) for earlier in seen[node]):
                continue
            seen[node].append(set(tests))
            inner = self._parts(node, pairs) if self._left > 0 else None
            if inner is None:
                yield node, tests
            pending += [(part, tests) for part in inner or []]

    def _parts(self, node: ast.expr, pairs: bool) -> list[ast.expr] | None:
        match node:
            case ast.Tuple() if pairs:
                return None
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
                return items
            case ast.BinOp(first, ast.Add(), second) if self._values.value(node).is_list:
                return [first, second]
            case ast.IfExp(_, first, second):
                return [first, second]
            case ast.Starred(inner):
                return [inner]
            case ast.Call(ast.Name(name), [inner, *_]) if name in self._functions:  # it adds to a list
                return [inner]
        return self._module.assigned(node) + self._module.added(node) or None

    def _guarded(self, command: Command, tests: tuple[Test, ...]) -> Command:
        for test, outcome in reversed(tests):
            condition = (
                self._conditions.of(test) if outcome else ("NOT", "(", *self._conditions.of(test), ")")
            )
            command = Command("if", body=(Command("arm", condition, test.lineno, 0, (command,)),))
        return command
