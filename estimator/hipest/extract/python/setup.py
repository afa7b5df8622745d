"""Reads a `setup.py`, or another Python file that builds an extension.

Its syntax tree becomes commands, each under the tests that guard it, so that the order of the statements does
not matter.
"""

import ast
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from hipest.builds.setup_py import BUILT, INLINE, LOADED, PLAIN
from hipest.extract.build import scripts
from hipest.extract.build.manifests import requirement
from hipest.extract.python.conditions import DEEPEST, Conditions, Test, negated
from hipest.extract.python.module import Module, arguments, called, last_name, stops
from hipest.model.compat import EXTENSION, FOLDER
from hipest.model.notes import UNKNOWN, Command, Notes, Use
from hipest.rules.ecosystem import Ecosystem, PythonWords

_MOST_NODES = 100_000
_IN_DOUBT: Test = (ast.Constant(...), True)


def read_setup(module: Module, conditions: Conditions, text: str, notes: Notes, known: Ecosystem) -> None:
    """What a build script asks for: extensions, flags, libraries and requirements."""
    words, off = known.python, conditions.lines_off_on_rocm
    script = _Script(module, conditions, words)
    notes.commands = script.commands()
    notes.rocm_branch = bool(known.pattern("rocm_branch").search(scripts.without_comments(text)))
    for call in module.calls:
        if last_name(call.func) == "setup":
            notes.provides += [s for node in arguments(call, "name") for s in module.value(node).strings]
        for keyword in call.keywords:
            if keyword.arg == "libraries":
                notes.links += [Use(string, line) for string, line in _listed(module, keyword.value)]
            elif keyword.arg in words.requirement_keywords:
                optional = keyword.arg in words.optional_keywords
                strings = _listed(module, keyword.value)
                entries = (requirement(s, line, optional or line in off) for s, line in strings)
                notes.requirements += filter(None, entries)
    _search_strings(module, notes, known)
    # What only a CUDA build runs needs no edit, and neither does the test that says so.
    tests = (node for node in conditions.rocm_tests if not isinstance(node.body[-1], ast.Raise))
    settled = off | {node.test.lineno for node in tests}
    causes = {advice.id for advice in known.advice if advice.family != "python"}
    notes.marks = [mark for mark in notes.marks if mark.line not in settled or mark.rule not in causes]
    flags = script.flags_on_rocm() if notes.rocm_branch else set()
    notes.marks = [replace(mark, reaches_amd=(mark.line, mark.text) in flags) for mark in notes.marks]


def _listed(module: Module, start: ast.expr) -> Iterator[tuple[str, int]]:
    """The literal strings in a list or among a dictionary's values, following variables."""
    pending, seen = [start], set()
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        match node:
            case ast.Constant(str() as string):
                yield string, node.lineno
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
                pending += items
            case ast.BinOp(first, ast.Add(), second) | ast.IfExp(_, first, second):
                pending += [first, second]
            case ast.JoinedStr([first, *_]) | ast.Starred(first):
                pending.append(first)
            case _:
                pending += module.assigned(node) + module.added(node)


def _search_strings(module: Module, notes: Notes, known: Ecosystem) -> None:
    """All the strings are searched as one text, in which each stands on lines of its own."""
    strings = list(_working_strings(module, known.python.prose_calls))
    lines = [line for text, line in strings for _ in text.split("\n")]
    code = "\n".join(text for text, _ in strings)
    line_at = scripts.line_finder(code)
    scripts.search(code, "setup", lambda offset: lines[line_at(offset) - 1], notes, known)


def _working_strings(module: Module, prose: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Those outside docstrings, messages and help texts, with their lines."""
    pending: list[ast.AST] = [module.tree]
    while pending:
        match node := pending.pop():
            case ast.Constant(str() as text):
                yield text, node.lineno
            case ast.Raise() | ast.Assert() | ast.Expr(ast.Constant()):
                pass
            case ast.keyword("description" | "long_description"):
                pass
            case _ if not (isinstance(node, ast.Call) and last_name(node.func) in prose):
                pending += ast.iter_child_nodes(node)


def unparsed_commands(names: Collection[str], words: PythonWords) -> tuple[Command, ...]:
    """For a file that does not parse, from the dotted names in it."""
    kinds, sources = {_kind(name, words) for name in names} - {PLAIN}, Command("sources", (UNKNOWN,), 1)
    return tuple(Command("extension", (UNKNOWN, kind), 1, 1, (sources,)) for kind in sorted(kinds))


def _kind(call: str, words: PythonWords) -> str:
    if call in words.extension_calls:
        return LOADED if call in words.run_time_calls else BUILT
    return INLINE if call in words.inline_calls else PLAIN


class _Script:
    def __init__(self, module: Module, conditions: Conditions, words: PythonWords) -> None:
        self._module, self._conditions, self._words = module, conditions, words
        self._left = _MOST_NODES
        self._loads: dict[str, list[ast.Name]] = defaultdict(list)
        for node in module.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._loads[node.id].append(node)
        self._functions = {node.name: node for node in module.of(ast.FunctionDef)}

    def commands(self) -> tuple[Command, ...]:
        """None if it builds nothing."""
        nodes = self._module.nodes
        built = [command for call in self._module.calls if (command := self._extension(call))]
        if not built:
            return ()
        tests = [self._test(node) for node in nodes if isinstance(node, ast.If)]
        refusals = [command for node in nodes if (command := self._refusal(node))]
        support = [Command("rocm", (), line) for line in self._rocm_support()]
        switches = self._conditions.switches.items()
        options = [Command("option", (name, default), line) for name, (default, line) in switches]
        texts = (node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
        paths = (str(node.value) for node in texts)
        stand_ins = [Command("stand-in", (path,)) for path in paths if path.endswith(f"{FOLDER}/{EXTENSION}")]
        return *options, *support, *stand_ins, *tests, *refusals, *built

    def flags_on_rocm(self) -> set[tuple[int, str]]:
        """The compiler's options that no test keeps from a ROCm build, each with its line."""
        keywords = (keyword for call in self._module.calls for keyword in call.keywords)
        lists = (each for each in keywords if self._words.setting_keywords.get(each.arg or "") == "")
        return {
            (node.lineno, re.split(r"[=\s]", node.value)[0])
            for each in lists
            for around in [tuple(test for test in self._way_to(each) if test != _IN_DOUBT)]
            for node, tests in self._items(each.value, around, False)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
            if all(self._conditions.on_rocm(test) is outcome for test, outcome in tests)
        }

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
        only_talks = all(called(each) in self._words.prose_calls for each in arm)
        return is_alone and bool(arm) and (stops(arm[-1]) or only_talks)

    def _refusal(self, node: ast.AST) -> Command | None:
        if not isinstance(node, ast.stmt) or not (stops(node) or isinstance(node, ast.Assert)):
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
        names = [name for node in arguments(call, 0, "name") for name in self._module.value(node).strings]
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
                return self._module.value(name).strings
            case ast.Tuple([name, value]):
                values = self._module.value(value).strings[:1]
                return tuple("=".join([text, *values]) for text in self._module.value(name).strings)
        return self._module.value(node).strings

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
        """A variable's values and additions that another may replace. Those in arms of one test cannot."""
        values = self._module.assigned(node)
        ways = [set(self._conditions.around[value]) for value in values[:DEEPEST]]
        opposites = [{(test, not outcome) for test, outcome in way} for way in ways]
        rivals = (sum(not other.isdisjoint(way) for other in opposites) for way in ways)
        if all(count == len(values) - 1 for count in rivals):
            return []
        last = max(value.lineno for value in values)
        return values + [added for added in self._module.added(node) if added.lineno < last]

    def _parts(self, node: ast.expr, pairs: bool) -> list[ast.expr] | None:
        match node:
            case ast.Tuple() if pairs:
                return None
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
                return items
            case ast.BinOp(first, ast.Add(), second) if self._module.value(node).is_list:
                return [first, second]
            case ast.IfExp(_, first, second):
                return [first, second]
            case ast.Starred(inner):
                return [inner]
            case ast.Call(ast.Name(name), [inner, *_]) if name in self._functions:  # it adds to a list
                return [inner] if self._adds_only_headers(self._functions[name]) else [inner, _IN_DOUBT[0]]
        return self._module.assigned(node) + self._module.added(node) or None

    def _adds_only_headers(self, helper: ast.FunctionDef) -> bool:
        """Whether it spells only headers' names and endings, but for those that it tests for."""
        nodes = list(ast.walk(helper))
        tested = [each for node in nodes if isinstance(node, ast.Compare) for each in node.comparators]
        tested += [value for each in tested for value in self._module.assigned(each)]
        texts = (
            n.value for n in set(nodes).difference(*map(ast.walk, tested)) if isinstance(n, ast.Constant)
        )
        endings = {match[0] for text in texts if (match := re.search(r"\.[\w+]+$|\*$", str(text)))}
        return bool(endings) and all(ending.startswith((".h", ".cuh")) for ending in endings)

    def _guarded(self, command: Command, tests: Sequence[Test]) -> Command:
        for test, outcome in reversed(tests):
            condition, line = negated(self._conditions.of(test), outcome), getattr(test, "lineno", 0)
            command = Command("if", body=(Command("arm", condition, line, 0, (command,)),))
        return command
