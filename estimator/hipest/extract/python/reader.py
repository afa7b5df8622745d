"""Reads a Python file: its imports, its kernels, the names that call for advice, and what it builds."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from hipest.builds.setup_py import SetupScript, unparsed_commands
from hipest.errors import UnreadableError
from hipest.extract.build import scripts
from hipest.extract.build.manifests import requirement
from hipest.extract.python.assumptions import find_assumptions
from hipest.extract.python.kernels import find_kernel_faults
from hipest.extract.python.strings import Strings, in_unparsed
from hipest.model.notes import Embed, Mark, Notes, Piece, Use
from hipest.python.conditions import Conditions
from hipest.python.flow import Flow
from hipest.python.module import Module, arguments, last_name
from hipest.python.values import Evaluator
from hipest.rules.ecosystem import Ecosystem
from hipest.rules.ruleset import RuleSet

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+)?import[ \t]+(\([^()]*\)|[^\n#;]*)")
_LONG_STRING = re.compile(r"""#.*|('''|\"\"\")[\s\S]*?\1""")


def parse(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class PythonReader:
    def __init__(self, text: str, notes: Notes, rules: RuleSet, embed: Embed) -> None:
        self._text, self._notes, self._embed = text, notes, embed
        self._lines = text.split("\n")
        self._marks = rules.patterns["kernel_text"]
        self._known = rules.ecosystem
        self._assumptions = [a for a in self._known.family("python") if any(word in text for word in a.words)]

    def read(self, is_setup: bool = False) -> None:
        text, known = self._text, self._known
        names = list(imports_by_line(text))
        uses = [Use(module, line) for name, line in names if (module := known.imported(name))]
        shows_gpu = self._marks.search(text) or any(
            n.partition(".")[0] in known.package_roots for n, _ in names
        )
        package, _, module = known.python.extension_calls[0].rpartition(".")[0].rpartition(".")
        self._notes.builds_with_pytorch = package.partition(".")[0] in text and module in text
        worth_parsing = (
            is_setup
            or self._assumptions
            or shows_gpu
            or (uses and known.trigger_words.search(text))
            or any(trap.names and not trap.words for trap in known.trap)
        )
        if worth_parsing and (tree := parse(text)):
            try:
                self._read_module(Module(tree), is_setup)
            except RecursionError as error:
                raise UnreadableError("its expressions nest too deeply to follow") from error
            return
        self._notes.imports += uses
        if worth_parsing:
            self._notes.unparsed |= bool(shows_gpu or uses)
            self._read_unparsed(names)

    def _read_unparsed(self, imported: list[tuple[str, int]]) -> None:
        notes, words = self._notes, self._known.python
        code = _LONG_STRING.sub(lambda match: "\n" * match[0].count("\n"), self._text)
        line_at = scripts.line_finder(code)
        spelt = [(name[0], line_at(name.start())) for name in re.finditer(r"\b\w+(?:\.\w+)+", code)]
        self._mark(spelt, builds=False)
        names = {name for name, _ in (*imported, *spelt)}
        notes.commands = unparsed_commands(names, words)
        for pieces in in_unparsed(self._text, self._marks):
            self._add_code(pieces, certain=False)

    def _read_module(self, module: Module, is_setup: bool) -> None:
        words = self._known.python
        calls = [(module.resolve(node.func), node) for node in module.nodes if isinstance(node, ast.Call)]
        names, conditions = list(_names(module)), Conditions(module, words)
        builds = is_setup or any(name in (*words.extension_calls, *words.inline_calls) for name, _ in names)
        self._read_imports(module, conditions, names)
        self._mark(names, builds)
        self._count_kernels(module)
        self._find_assumptions(module, conditions, builds)

        strings = Strings(module, self._lines)
        for name, call in sorted(calls, key=lambda pair: pair[1].lineno):
            code = arguments(call, *words.compilers[name]) if name in words.compilers else []
            for argument in code:
                self._add_code(strings.take(argument), certain=True)
        if self._marks.search(self._text):
            for pieces in strings.others(self._marks):
                self._add_code(pieces, certain=False)
        if builds:
            _read_setup(module, conditions, self._text, self._notes, self._known)

    def _read_imports(self, module: Module, conditions: Conditions, names: list[tuple[str, int]]) -> None:
        known, optional = self._known, module.optional_imports()
        off = conditions.lines_off_on_rocm if self._imports_a_package(module) else set()
        uses = [
            Use(listed, node.lineno, node in optional or node.lineno in off)
            for name, node in module.imports
            if (listed := known.imported(name))
        ]
        # After a bare `import numba`, only a use of `numba.cuda` shows that the GPU is meant.
        seen = {use.name for use in uses}
        for name, line in names:
            if (listed := known.imported(name)) and listed not in seen:
                seen.add(listed)
                uses.append(Use(listed, line, line in off))
        self._notes.imports += uses

    def _imports_a_package(self, module: Module) -> bool:
        return any(name.partition(".")[0] in self._known.package_roots for name, _ in module.imports)

    def _mark(self, names: Iterable[tuple[str, int]], builds: bool) -> None:
        self._notes.marks += [
            Mark(rule, name, line) for name, line in names for rule in self._known.triggered_by(name, builds)
        ]

    def _find_assumptions(self, module: Module, conditions: Conditions, builds: bool) -> None:
        words, roots = self._known.python, {name.partition(".")[0] for name, _ in module.imports}
        entries = [advice for advice in self._assumptions if not builds or "setup" in advice.kinds]
        has_kernels = not roots.isdisjoint(words.kernels.packages)
        if entries or has_kernels:
            flow = Flow(module, conditions)
            self._notes.marks += find_assumptions(flow, self._lines, entries)
            self._notes.kernel_faults += (
                find_kernel_faults(flow, self._lines, words.kernels) if has_kernels else ()
            )

    def _count_kernels(self, module: Module) -> None:
        decorated = [
            (_decorator(d, module), (node.end_lineno or 0) - node.lineno + 1)
            for node in module.nodes
            if isinstance(node, ast.FunctionDef)
            for d in node.decorator_list
        ]
        decorated += _wrapped(
            module, {name for each in self._known.python.dialect for name in each.decorators}
        )
        for dialect in self._known.python.dialect:
            if sizes := [lines for name, lines in decorated if name in dialect.decorators]:
                self._notes.kernels[dialect.name] = len(sizes)
                self._notes.kernel_lines[dialect.name] = sum(sizes)

    def _add_code(self, pieces: list[Piece], certain: bool) -> None:
        if pieces:
            facts = self._embed(pieces, self._lines, certain)
            if facts.names or facts.has_gpu_code or facts.includes or not facts.doubtful:
                self._notes.embedded.append(facts)


def _wrapped(module: Module, decorators: set[str]) -> Iterator[tuple[str, int]]:
    """Each decorator that is used as a call, as in `cuda.jit(f)`, with the lines of what it is given."""
    if not {name.partition(".")[0] for name, _ in module.imports} & {d.partition(".")[0] for d in decorators}:
        return
    functions = [node for node in module.nodes if isinstance(node, ast.FunctionDef)]
    applied = {d for function in functions for d in function.decorator_list}
    by_name = {function.name: function for function in functions}
    for call in (node for node in module.nodes if isinstance(node, ast.Call) and node not in applied):
        name = _decorator(call.func if isinstance(call.func, ast.Call) else call, module)
        is_applied_next = getattr(module.parents[call], "func", None) is call
        if name in decorators and call.args and not is_applied_next:
            given = by_name.get(getattr(call.args[0], "id", ""), call)
            yield name, (given.end_lineno or 0) - given.lineno + 1


def _decorator(node: ast.expr, module: Module) -> str:
    """Its whole name, followed by the `target` that it is given, as in `numba.vectorize:cuda`."""
    if not isinstance(node, ast.Call):
        return module.resolve(node) or ""
    targets = (
        k.value.value for k in node.keywords if k.arg == "target" and isinstance(k.value, ast.Constant)
    )
    return ":".join([module.resolve(node.func) or "", *map(str, targets)])


def _names(module: Module) -> Iterator[tuple[str, int]]:
    """The imported names that the file uses, and its calls of methods that take no arguments."""
    switched_off = {
        target
        for node in module.nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) and not node.value.value
        for target in node.targets
    }
    inner = {node.value for node in module.nodes if isinstance(node, ast.Attribute)}
    for node in module.nodes:
        if isinstance(node, ast.Name | ast.Attribute) and node not in switched_off:
            # Of `a.b.c`, `a.b` matters too: `torch.version.cuda.split`.
            if (name := module.resolve(node)) and (node not in inner or "." in name):
                yield name, node.lineno
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and not node.args:
            yield f".{last_name(node.func)}()", node.lineno


def imports_by_line(text: str) -> Iterator[tuple[str, int]]:
    """Absolute imports, read without the parser."""
    code = _LONG_STRING.sub(lambda match: "\n" * match[0].count("\n"), text)
    line, position = 1, 0
    for statement in _IMPORT.finditer(code):
        line, position = line + code.count("\n", position, statement.start()), statement.start()
        for name in re.findall(r"(?:^|[,(])\s*([\w.*]+)", statement[2]):
            yield (f"{statement[1]}.{name}" if statement[1] else name), line


def _read_setup(module: Module, conditions: Conditions, text: str, notes: Notes, known: Ecosystem) -> None:
    """What a build script asks for: extensions, flags, libraries and requirements."""
    evaluator, words, off = Evaluator(module), known.python, conditions.lines_off_on_rocm
    notes.commands = SetupScript(module, conditions, words).commands()
    notes.rocm_branch = bool(known.pattern("rocm_branch").search(scripts.without_comments(text)))
    for call in (node for node in module.nodes if isinstance(node, ast.Call)):
        if last_name(call.func) == "setup":
            notes.provides += [s for node in arguments(call, "name") for s in evaluator.value(node).strings]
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
    settled = off | {
        node.test.lineno for node in conditions.rocm_tests if not isinstance(node.body[-1], ast.Raise)
    }
    causes = {advice.id for advice in known.advice if advice.family != "python"}
    notes.marks = [mark for mark in notes.marks if mark.line not in settled or mark.rule not in causes]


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
    strings = [
        node for node in _working_nodes(module, known.python.prose_calls) if isinstance(node.value, str)
    ]
    lines = [node.lineno for node in strings for _ in str(node.value).split("\n")]
    code = "\n".join(str(node.value) for node in strings)
    line_at = scripts.line_finder(code)
    scripts.search(code, "setup", lambda offset: lines[line_at(offset) - 1], notes, known)


def _working_nodes(module: Module, prose: Sequence[str]) -> Iterator[ast.Constant]:
    """The constants outside docstrings, messages and help texts."""
    pending: list[ast.AST] = [module.tree]
    while pending:
        match node := pending.pop():
            case ast.Constant():
                yield node
            case ast.Raise() | ast.Assert() | ast.Expr(ast.Constant()):
                pass
            case ast.keyword("description" | "long_description"):
                pass
            case ast.Call(function) if last_name(function) in prose:
                pass
            case _:
                pending += ast.iter_child_nodes(node)
