"""What a `setup.py`, or another Python file that builds an extension, compiles.

`SetupScript` turns its syntax tree into commands, each under the tests that guard it, so that the order of
the statements does not matter. `Setup` evaluates those, and `find_extensions` takes them all as built.
"""

import ast
import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from hipest.builds.files import nested
from hipest.builds.interpreter import UNDECIDED, Context, Interpreter, Truth, all_of, any_of
from hipest.builds.record import BuildTarget, ConverterRun, Reason, Word
from hipest.model.notes import UNKNOWN, Command, Extension, Notes
from hipest.model.tree import Tree
from hipest.python.conditions import DEEPEST, Conditions, Test, negated
from hipest.python.module import Module, arguments, last_name
from hipest.python.values import Evaluator
from hipest.rules.ecosystem import PythonWords
from hipest.util.paths import folders_above, glob_pattern

_MOST_NODES = 100_000
_IN_DOUBT: Test = (ast.Constant(...), True)
BUILT, LOADED, INLINE, PLAIN = "built", "loaded", "inline", "plain"
"""The kinds of extension: three that PyTorch converts, and all others."""


def unparsed_commands(names: Collection[str], words: PythonWords) -> tuple[Command, ...]:
    """For a file that does not parse, from the dotted names in it."""
    kinds = {_kind(name, words) for name in names} - {PLAIN}
    return tuple(
        Command("extension", (UNKNOWN, kind), 1, 1, (Command("sources", (UNKNOWN,), 1),))
        for kind in sorted(kinds)
    )


def _kind(call: str, words: PythonWords) -> str:
    if call in words.extension_calls:
        return LOADED if call in words.run_time_calls else BUILT
    return INLINE if call in words.inline_calls else PLAIN


class SetupScript:
    def __init__(self, module: Module, conditions: Conditions, words: PythonWords) -> None:
        self._module, self._conditions, self._words = module, conditions, words
        self._values, self._left = Evaluator(module), _MOST_NODES
        self._loads: dict[str, list[ast.Name]] = defaultdict(list)
        for node in module.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._loads[node.id].append(node)
        self._functions = {node.name for node in module.nodes if isinstance(node, ast.FunctionDef)}

    def commands(self) -> tuple[Command, ...]:
        """None if it builds nothing."""
        nodes = self._module.nodes
        calls = sorted((node for node in nodes if isinstance(node, ast.Call)), key=lambda call: call.lineno)
        built = [command for call in calls if (command := self._extension(call))]
        if not built:
            return ()
        tests = [self._test(node) for node in nodes if isinstance(node, ast.If)]
        refusals = [command for node in nodes if (command := self._refusal(node))]
        support = [Command("rocm", (), line) for line in self._rocm_support()]
        switches = self._conditions.switches.items()
        options = [Command("option", (name, default), line) for name, (default, line) in switches]
        return *options, *support, *tests, *refusals, *built

    def _test(self, node: ast.If) -> Command:
        """With empty arms: it tells which lines run."""
        arms = [Command("arm", self._conditions.of(node.test), node.lineno, node.body[-1].end_lineno or 0)]
        if node.orelse:
            arms.append(Command("arm", (), node.orelse[0].lineno, node.end_lineno or 0))
        return Command("if", body=tuple(arms))

    def _rocm_support(self) -> list[int]:
        """The first line that asks PyTorch about ROCm, if the file does more with the answer than give up."""
        nodes, conditions = self._module.nodes, self._conditions
        tests = (node for node in nodes if isinstance(node, ast.If | ast.IfExp))
        if all("rocm" not in conditions.of(node.test) or self._only_refuses(node) for node in tests):
            return []
        asking = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute | ast.Call))
        return sorted(node.lineno for node in asking if self._dotted(node) in self._words.rocm_names)[:1]

    def _dotted(self, node: ast.expr) -> str:
        match node:
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str() as name), *_]):
                return f"{self._module.resolve(owner)}.{name}"
        return self._module.resolve(node)

    def _only_refuses(self, node: ast.If | ast.IfExp) -> bool:
        if isinstance(node, ast.IfExp):
            return False
        value = self._conditions.on_rocm(node.test)
        arm = node.orelse if value is False else node.body
        is_alone = value is not None or not node.orelse
        return is_alone and bool(arm) and (_stops(arm[-1]) or all(self._only_talks(each) for each in arm))

    def _only_talks(self, node: ast.stmt) -> bool:
        call = node.value if isinstance(node, ast.Expr) else None
        return isinstance(call, ast.Call) and last_name(call.func) in self._words.prose_calls

    def _refusal(self, node: ast.AST) -> Command | None:
        if not isinstance(node, ast.stmt) or not (_stops(node) or isinstance(node, ast.Assert)):
            return None
        failed: tuple[Test, ...] = ((node.test, False),) if isinstance(node, ast.Assert) else ()
        return self._guarded(Command("refuse", (), node.lineno), (*self._way_to(node), *failed))

    def _way_to(self, node: ast.AST) -> tuple[Test, ...]:
        """The tests around a node, and around the one use of the function that holds it."""
        tests, parents = self._conditions.around[node], self._module.parents
        for _ in range(4 * DEEPEST):
            if node not in parents:
                return tests[:DEEPEST]
            if isinstance(node := parents[node], ast.FunctionDef) and len(self._loads[node.name]) == 1:
                use = self._loads[node.name][0]
                node, tests = use, (*self._conditions.around[use], *tests)
            elif isinstance(node, ast.FunctionDef | ast.Try | ast.For | ast.While):
                tests = _IN_DOUBT, *tests
        return (_IN_DOUBT,)

    def _extension(self, call: ast.Call) -> Command | None:
        given = [call.func, *self._module.assigned(call.func)]  # as in `extension = CUDAExtension`
        given += [arm for each in given if isinstance(each, ast.IfExp) for arm in (each.body, each.orelse)]
        kind = min(_kind(self._module.resolve(each), self._words) for each in given)
        is_named_so = any(last_name(each).lower().endswith("extension") for each in given)
        if kind == PLAIN and not (is_named_so and arguments(call, 1, "sources")):
            return None
        names = [name for node in arguments(call, 0, "name") for name in self._values.value(node).strings]
        name = names[0] if len(names) == 1 and UNKNOWN not in names[0] else f"extension at line {call.lineno}"
        around = self._way_to(call)
        match self._module.parents[call]:  # it is built where its variable is used
            case ast.Assign([ast.Name(target)]) if len(self._loads[target]) == 1:
                around += self._conditions.around[self._loads[target][0]]
        body = tuple(self._settings(call, around)) if kind != INLINE else ()
        return self._guarded(Command("extension", (name, kind), call.lineno, call.lineno, body), around)

    def _settings(self, call: ast.Call, around: tuple[Test, ...]) -> Iterator[Command]:
        lists = [("sources", node) for node in arguments(call, 1, "sources") or [ast.Constant(...)]]
        for keyword in call.keywords:
            if keyword.arg is None:  # **options may hold more
                yield Command("-I", (UNKNOWN,), keyword.lineno)
            elif keyword.arg in self._words.setting_keywords:
                lists.append((self._words.setting_keywords[keyword.arg], keyword.value))
        for prefix, start in lists:
            for node, tests in self._items(start, around, prefix == "-D"):
                command = Command(prefix, self._strings(node), getattr(node, "lineno", call.lineno))
                yield self._guarded(command, [test for test in tests if test not in around])

    def _strings(self, node: ast.expr) -> tuple[str, ...]:
        match node:
            case ast.Tuple([name, ast.Constant(None)]):  # a macro
                return self._values.value(name).strings
            case ast.Tuple([name, value]):
                values = self._values.value(value).strings[:1]
                return tuple("=".join([text, *values]) for text in self._values.value(name).strings)
        return self._values.value(node).strings

    def _items(
        self, start: ast.expr, around: tuple[Test, ...], pairs: bool
    ) -> Iterator[tuple[ast.expr, tuple[Test, ...]]]:
        """The items of a list, each with the tests that it passes on its way there."""
        pending = deque([(start, around)])
        seen: dict[ast.expr, list[set[Test]]] = defaultdict(list)
        while pending:
            node, outer = pending.popleft()
            tests = tuple(dict.fromkeys((*outer, *self._conditions.around.get(node, ()))))[:DEEPEST]
            self._left -= 1 + len(seen[node])
            if any(earlier.issubset(tests) for earlier in seen[node]):
                continue
            seen[node].append(set(tests))
            inner = self._parts(node, pairs) if self._left > 0 else None
            if inner is None:
                yield node, tests
            replaced = self._replaced(node)
            pending += [(part, (*tests, _IN_DOUBT) if part in replaced else tests) for part in inner or []]

    def _replaced(self, node: ast.expr) -> list[ast.expr]:
        """The values of a variable that another may replace. Those in arms of one test cannot."""
        values = self._module.assigned(node)
        ways = [set(self._conditions.around[value]) for value in values[:DEEPEST]]
        opposites = [{(test, not outcome) for test, outcome in way} for way in ways]
        is_choice = all(
            sum(not other.isdisjoint(way) for other in opposites) == len(values) - 1 for way in ways
        )
        return [] if is_choice else values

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
                return [inner, _IN_DOUBT[0]]
        return self._module.assigned(node) + self._module.added(node) or None

    def _guarded(self, command: Command, tests: Sequence[Test]) -> Command:
        for test, outcome in reversed(tests):
            condition = negated(self._conditions.of(test), outcome)
            command = Command(
                "if", body=(Command("arm", condition, getattr(test, "lineno", 0), 0, (command,)),)
            )
        return command


def _stops(node: ast.stmt) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(node, ast.Raise) or (isinstance(call, ast.Call) and last_name(call.func) == "exit")


class Setup(Interpreter):
    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        (self._rocm_switch,) = self.words.python_on_rocm
        self._rocm_line = 0
        self._target: BuildTarget | None = None

    def evaluate(self) -> None:
        self.run_file(self.top)

    def execute(self, command: Command) -> None:
        words, target = [self.word(text) for text in command.arguments], self._target
        match command.name:
            case "option":
                self.declare(*command.arguments)
                self.build.variables.add(command.arguments[0])
            case "rocm":
                self._rocm_line = command.line
            case "refuse":
                self.refuse()
            case "extension":
                self._extension(command)
            case "sources" if target:
                self._add_sources(target, words)
            case "-l" if target:
                target.links += self.here(word._replace(text=f"-l{word.text}") for word in words)
            case prefix if target:
                flags = (w._replace(text=prefix + w.text) for w in words) if prefix else self._split(words)
                target.flags += self.compiler_flags(flags)

    def _split(self, words: Iterable[Word]) -> list[Word]:
        return [word._replace(text=text) for word in words for text in word.text.split()]

    def _add_sources(self, target: BuildTarget, words: Iterable[Word]) -> None:
        for word in self.here(words):
            if re.fullmatch(r"[*/.]*\*\*(?:\.\w+)?", word.text):
                target.opaque |= not word.off
            else:
                is_inside = not (self.folder.startswith("../") or word.text.startswith("../"))
                places = map(self.files.absolute, _places(self.folder, word.text) if is_inside else [])
                found = (self.paths(word._replace(text=path)) for path in (word.text, *places))
                target.sources += next(filter(None, found), []) or self.sources(word)

    def _extension(self, command: Command) -> None:
        name, kind = command.arguments
        target = self._target = BuildTarget(name, "library", self.file, self.line, self.top, self.off)
        self.run(command.body)
        self.line = command.line
        self.build.targets += [target] if kind != INLINE else []
        for flag in target.flags:
            if language := self.words.tools.language_of(flag.text):
                self.build.languages.append(flag._replace(text=language))
        if kind != PLAIN and self._rocm_line:
            rocm = self._on_rocm()
            off = (Reason(*rocm.flips[0], self.file, self._rocm_line),) if rocm.value is False else ()
            place = self.here([Word("HIP", self.file, self._rocm_line, off, rocm.value is not None)])[0]
            sources = [Word(self.file)] if kind == INLINE else [] if target.opaque else target.sources
            self.build.languages.append(place)
            if sources or target.opaque:
                self.build.converters.append(ConverterRun(place._replace(text="pytorch"), tuple(sources)))

    def test(self, arguments: Sequence[str]) -> Truth:
        return self._truth(iter(arguments))

    def _truth(self, condition: Iterator[str]) -> Truth:
        match operator := next(condition):
            case "and" | "or":
                operands = [self._truth(condition), self._truth(condition)]
                return all_of(operands) if operator == "and" else any_of(operands)
            case "not":
                return self._truth(condition).negated()
            case "rocm":
                own = self._truth(condition)
                flips = sorted(own.flips, key=lambda flip: flip[0] != self._rocm_switch)
                return self._on_rocm() if own.value is None else Truth(own.value, tuple(flips))
            case "set":
                return self._switch(next(condition), self.words.is_true)
            case "is":
                name, wanted = next(condition), next(condition)
                return self._switch(name, lambda value: self.words.is_same(value, wanted), wanted)
        return UNDECIDED if operator == "?" else Truth(operator == "yes")

    def _on_rocm(self) -> Truth:
        return self._switch(self._rocm_switch, self.words.is_true)

    def _switch(self, name: str, holds: Callable[[str], bool], wanted: str = "") -> Truth:
        given, option = self.context.switch(name), self.build.options.get(name)
        value = given if given is not None else option.default if option else ""
        return self.truth(name, [Word(value)], holds, wanted)


def _places(folder: str, pattern: str) -> list[str]:
    """Relative paths start from the current folder, which may be the script's or one above it."""
    pattern = re.sub(r"\*\*(?:/\.\.)+", UNKNOWN, pattern)
    return [posixpath.normpath(start + pattern.lstrip("/")) for start in folders_above(f"{folder}x")]


def has_extension_script(tree: Tree, notes: Mapping[str, Notes], read: Callable[[str], Notes | None]) -> bool:
    """Looks for a `setup.py` as far up as the top of the checkout. `read` is for files outside the scan."""
    paths = ("../" * depth + "setup.py" for depth in range(max(tree.prefix.count("/"), 1) + 1))
    scripts = (notes.get(path) or read(path) for path in paths if tree.has(path))
    return any(script and script.builds_with_pytorch for script in scripts)


def find_extensions(notes: Mapping[str, Notes], candidates: Iterable[str]) -> list[Extension]:
    """Those that PyTorch converts, under any switches. `candidates` are the scan's C++ and CUDA files."""
    files = set(candidates)
    return [
        Extension(None, frozenset([script]), False)
        if command.arguments[1] == INLINE
        else _resolved(script, command, notes, files)
        for script, file in notes.items()
        if file.builds_with_pytorch
        for command in nested(file.commands)
        if command.name == "extension" and command.arguments[1] != PLAIN
    ]


def _resolved(script: str, extension: Command, notes: Mapping[str, Notes], files: set[str]) -> Extension:
    given: dict[str, list[str]] = defaultdict(list)
    for command in nested(extension.body):
        given[command.name] += command.arguments
    starts, is_loaded = folders_above(script), extension.arguments[1] == LOADED
    home = next((start for start in starts if f"{start}setup.py" in notes), "")
    sources = {path for pattern in set(given["sources"]) for path in _matches(starts[0], pattern, files)}
    most = None if is_loaded else starts.index(home) + 1
    return Extension(
        folder=None if is_loaded else home.rstrip("/"),
        sources=frozenset(sources or _matches(starts[0], UNKNOWN, files)),
        listed=bool(sources) and not any(pattern.endswith(UNKNOWN) for pattern in given["sources"]),
        include_dirs=tuple(
            path
            for each in given["-I"]
            for path in ([each] if each[:1] == "/" else _places(starts[0], each)[:most])
        ),
        options=tuple(
            dict.fromkeys(flag for flag in given[""] if re.fullmatch(r"-[DU]\w+(?:=[^*]*)?", flag))
        ),
    )


def _matches(folder: str, pattern: str, files: set[str]) -> set[str]:
    for path in _places(folder, pattern):
        found = set(filter(glob_pattern(path).fullmatch, files)) if "*" in path else files & {path}
        if found or pattern == UNKNOWN:
            return found
    return set()
