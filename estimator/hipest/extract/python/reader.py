"""Reads a Python file: its imports, its kernels, the names that call for advice, and what it builds."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from hipest.errors import UnreadableError
from hipest.extract.build import scripts
from hipest.extract.python.assumptions import find_assumptions
from hipest.extract.python.conditions import Conditions
from hipest.extract.python.flow import Flow
from hipest.extract.python.kernels import find_kernel_faults
from hipest.extract.python.module import Module, arguments, last_name
from hipest.extract.python.setup import read_setup, unparsed_commands
from hipest.extract.python.strings import Strings, in_unparsed
from hipest.model.notes import Embed, Mark, Notes, Piece, Use
from hipest.rules.ruleset import RuleSet

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+)?import[ \t]+(\([^()]*\)|[^\n#;]*)")
_LONG_STRING = re.compile("#.*|'''(?s:.*?)'''|\"\"\"(?s:.*?)\"\"\"")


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
        self._notes.modules = _modules(Use(name, line) for name, line in names)
        roots = {name.partition(".")[0] for name, _ in names}
        shows_gpu = not roots.isdisjoint(known.package_roots) or self._marks.search(text)
        package, _, module = known.python.extension_calls[0].rpartition(".")[0].rpartition(".")
        self._notes.builds_with_pytorch = package.partition(".")[0] in text and module in text
        worth_parsing = (
            is_setup
            or self._assumptions
            or shows_gpu
            or any(self._lines[use.line - 1][:1].isspace() for use in self._notes.modules)  # it may be lazy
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
        code = _LONG_STRING.sub(scripts.line_ends, self._text)
        line_at = scripts.line_finder(code)
        spelt = [(name[0], line_at(name.start())) for name in re.finditer(r"\b\w+(?:\.\w+)+", code)]
        self._mark(spelt, builds=False)
        names = {name for name, _ in (*imported, *spelt)}
        notes.commands = unparsed_commands(names, words)
        for pieces in in_unparsed(self._text, self._marks):
            self._add_code(pieces, certain=False)

    def _read_module(self, module: Module, is_setup: bool) -> None:
        words = self._known.python
        names, flow = list(_names(module)), Flow(module, Conditions(module, words))
        builds = is_setup or any(name in (*words.extension_calls, *words.inline_calls) for name, _ in names)
        self._read_imports(flow, names)
        self._mark(names, builds)
        self._count_kernels(module)
        entries = [a for a in self._assumptions if ("setup" in a.kinds if builds else a.kinds != ("setup",))]
        self._notes.marks += find_assumptions(flow, self._lines, entries)
        if not module.packages.isdisjoint(words.kernels.packages):
            self._notes.kernel_faults += find_kernel_faults(flow, self._lines, words.kernels)

        strings = Strings(module, self._lines)
        for call in module.calls:
            for argument in arguments(call, *words.compilers.get(module.resolve(call.func), ())):
                self._add_code(strings.take(argument), certain=True)
        if self._marks.search(self._text):
            for pieces in strings.others(self._marks):
                self._add_code(pieces, certain=False)
        if builds:
            read_setup(module, flow.conditions, self._text, self._notes, self._known)

    def _read_imports(self, flow: Flow, names: list[tuple[str, int]]) -> None:
        imports = [
            Use(name, at.lineno, flow.is_optional(at), flow.is_lazy(at)) for name, at in flow.module.imports
        ]
        self._notes.modules = _modules(imports)
        uses = [replace(use, name=listed) for use in imports if (listed := self._known.imported(use.name))]
        # After a bare `import numba`, only a use of `numba.cuda` shows that the GPU is meant.
        seen = {use.name for use in uses}
        imported = cache(self._known.imported)
        for name, line in names:
            if (listed := imported(name)) and listed not in seen:
                seen.add(listed)
                uses.append(Use(listed, line, line in flow.conditions.lines_off_on_rocm))
        self._notes.imports += uses

    def _mark(self, names: Iterable[tuple[str, int]], builds: bool) -> None:
        self._notes.marks += [
            Mark(rule, name, line) for name, line in names for rule in self._known.triggered_by(name, builds)
        ]

    def _count_kernels(self, module: Module) -> None:
        decorated = list(_decorated(module))
        for dialect in self._known.python.dialect:
            if sizes := [lines for name, lines in decorated if name in dialect.decorators]:
                self._notes.kernels[dialect.name] = len(sizes)
                self._notes.kernel_lines[dialect.name] = sum(sizes)

    def _add_code(self, pieces: list[Piece], certain: bool) -> None:
        if pieces:
            facts = self._embed(pieces, self._lines, certain)
            if facts.names or facts.has_gpu_code or facts.includes or not facts.doubtful:
                self._notes.embedded.append(facts)


def _modules(imports: Iterable[Use]) -> list[Use]:
    """For each top-level module, the import that the file depends on most."""
    uses = sorted(imports, key=lambda use: (use.optional, use.lazy, use.line), reverse=True)
    tops = {use.name.partition(".")[0]: use for use in uses}
    return [replace(use, name=top) for top, use in tops.items() if top not in sys.stdlib_module_names]


def _decorated(module: Module) -> Iterator[tuple[str, int]]:
    """Each decorator with the lines of its function. Any call, such as `cuda.jit(f)`, may be one."""
    functions = list(module.of(ast.FunctionDef))
    applied = {decorator: function for function in functions for decorator in function.decorator_list}
    by_name = {function.name: function for function in functions}
    for decorator, function in applied.items():
        yield _decorator(decorator, module), _length(function)
    for call in module.calls:
        is_applied_next = getattr(module.parents[call], "func", None) is call
        if call.args and call not in applied and not is_applied_next:
            name = _decorator(call.func if isinstance(call.func, ast.Call) else call, module)
            yield name, _length(by_name.get(getattr(call.args[0], "id", ""), call))


def _length(node: ast.stmt | ast.expr) -> int:
    return (node.end_lineno or 0) - node.lineno + 1


def _decorator(node: ast.expr, module: Module) -> str:
    """Its whole name, followed by the `target` that it is given, as in `numba.vectorize:cuda`."""
    if not isinstance(node, ast.Call):
        return module.resolve(node)
    targets = (str(each.value) for each in arguments(node, "target") if isinstance(each, ast.Constant))
    return ":".join([module.resolve(node.func), *targets])


def _names(module: Module) -> Iterator[tuple[str, int]]:
    """The imported names that the file uses, and its calls of methods that take no arguments."""
    switched_off = {
        target
        for node in module.of(ast.Assign)
        if isinstance(node.value, ast.Constant) and not node.value.value
        for target in node.targets
    }
    inner = {node.value for node in module.of(ast.Attribute)}
    for node in module.of(ast.Name, ast.Attribute, ast.Call):
        if not isinstance(node, ast.Call):
            # Of `a.b.c`, `a.b` matters too: `torch.version.cuda.split`.
            if (
                (name := module.resolve(node))
                and (node not in inner or "." in name)
                and node not in switched_off
            ):
                yield name, node.lineno
        elif isinstance(node.func, ast.Attribute) and not node.args:
            yield f".{last_name(node.func)}()", node.lineno


def imports_by_line(text: str) -> Iterator[tuple[str, int]]:
    """Absolute imports, read without the parser."""
    code = _LONG_STRING.sub(scripts.line_ends, text)
    line_at = scripts.line_finder(code)
    for statement in _IMPORT.finditer(code):
        for name in re.findall(r"(?:^|[,(])\s*([\w.*]+)", statement[2]):
            yield (f"{statement[1]}.{name}" if statement[1] else name), line_at(statement.start())
