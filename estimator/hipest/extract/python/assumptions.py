"""Finds where Python code takes for granted that the GPU is NVIDIA's. `Advice.use` names the tests here."""

import ast
import re
from collections.abc import Iterator, Sequence

from hipest.extract.python.flow import Flow, Holder
from hipest.extract.python.module import last_name
from hipest.model.notes import Mark
from hipest.rules.ecosystem import Advice

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_PARSERS = re.compile(r"(?i)int|float|tuple|len|match|search|findall|split|.*(?:parse|version).*")
_CONVERTERS = re.compile(r"int|float|str|tuple|list|map|join|format|min|max|lower|upper")
_DERIVED = ast.Subscript, ast.Attribute, ast.BinOp, ast.Tuple, ast.FormattedValue, ast.JoinedStr, ast.Starred


def find_assumptions(flow: Flow, lines: Sequence[str], entries: Sequence[Advice]) -> Iterator[Mark]:
    for advice in entries:
        finder = _Finder(flow, lines)
        for name, node in flow.named("|".join(advice.names)):
            if flow.runs_on_rocm(node):
                for text, at in finder.uses(advice, name, node):
                    if flow.runs_on_rocm(at) and not finder.is_cured(advice, at):
                        yield Mark(advice.id, text, at.lineno, flow.is_caught(at))


class _Finder:
    def __init__(self, flow: Flow, lines: Sequence[str]) -> None:
        self._flow, self._lines, self._parents = flow, lines, flow.parents
        self._followed: set[Holder] = set()
        self._cured: dict[ast.AST, bool] = {}

    def uses(self, advice: Advice, name: str, node: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        """What to show, and where."""
        parent = self._parents[node]
        value = parent if isinstance(parent, ast.Call) and parent.func is node else node
        if advice.use == "argument":
            for call in (value, *self._wrappers(value)):
                yield from ((text, call) for text in self._arguments(call, advice.patterns))
            return
        tests = {"parsed": self._parsed, "required": self._required, "compared": self._compared}
        yield from ((name, at) for at in tests.get(advice.use, self._plain)(value))

    def is_cured(self, advice: Advice, node: ast.expr) -> bool:
        """Whether its function, or its statement outside any, shows that the author thought of it."""
        statements = [outer for outer in self._flow.ancestors(node) if isinstance(outer, ast.stmt)]
        scope = self._flow.function_of(node) or statements[-1]
        if scope not in self._cured:
            code = "\n".join(self._lines[scope.lineno - 1 : scope.end_lineno])
            self._cured[scope] = any(re.search(cure, code) for cure in advice.cured_by)
        return self._cured[scope]

    def _plain(self, value: ast.expr) -> Iterator[ast.expr]:
        """A test for a type follows from the line that chose the type."""
        parent = self._parents[value]
        outer = self._parents[parent] if isinstance(parent, ast.List | ast.Tuple | ast.Set) else parent
        return iter([] if isinstance(outer, ast.Compare) else [value])

    def _parsed(self, value: ast.expr) -> Iterator[ast.expr]:
        """Where it is taken apart or ordered, which None does not allow."""
        for node in self._flow.carriers(value, self._followed):
            match parent := self._parents[node]:
                case ast.Call(ast.Name("str")):
                    yield from self._parsed(parent)
                case ast.Attribute() | ast.BinOp(op=ast.Add()):
                    yield node
                case ast.Subscript(whole) if whole is node:
                    yield node
                case ast.Call(function) if _PARSERS.fullmatch(last_name(function)):
                    yield node
                case ast.Compare(_, [operator, *_], [right, *_]):
                    is_searched = isinstance(operator, ast.In | ast.NotIn) and right is node
                    if isinstance(operator, _ORDERINGS) or is_searched:
                        yield node

    def _required(self, value: ast.expr) -> Iterator[ast.expr]:
        """Where it must be there, or equal some release, for the program to go on."""
        for node in self._flow.carriers(value, self._followed):
            statement = next(outer for outer in self._flow.ancestors(node) if isinstance(outer, ast.stmt))
            match self._parents[node], statement:
                case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()], [right]), _ if (
                    left is node and getattr(right, "value", "") is not None
                ):
                    yield node
                case _, ast.Assert(test) if self._flow.conditions.on_rocm(test) is False:
                    yield node
                case _, ast.If(test, [*_, ast.Raise()]) if self._flow.conditions.on_rocm(test):
                    yield node

    def _compared(self, value: ast.expr) -> Iterator[ast.expr]:
        """Where it, or a number made of it, decides something; or else, if it is returned, its source."""
        pending, seen, decisions, escapes = [value], set(), [], False
        while pending:
            for node in self._flow.carriers(pending.pop(), self._followed):
                if node in seen:
                    continue
                seen.add(node)
                parent = self._parents[node]
                if _decides(parent, node):
                    decisions.append(node)
                elif isinstance(parent, ast.expr) and _derives(parent):
                    pending.append(parent)
                else:
                    escapes |= isinstance(parent, ast.Return)
        return iter([value] if escapes and not decisions else decisions)

    def _wrappers(self, call: ast.expr) -> Sequence[ast.expr]:
        """The calls of the function around it, if that passes a parameter of its own on."""
        function = self._flow.function_of(call)
        passed = {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
        if function is None or passed.isdisjoint(parameter.arg for parameter in function.args.args):
            return []
        return self._flow.calls_of(function)

    def _arguments(self, call: ast.expr, patterns: Sequence[str]) -> Iterator[str]:
        given = [*call.args, *(each.value for each in call.keywords)] if isinstance(call, ast.Call) else []
        for string in (string for node in given for string in self._flow.module.value(node).strings):
            yield from (match["at"] for pattern in patterns if (match := re.search(pattern, string)))


def _decides(parent: ast.AST, node: ast.expr) -> bool:
    match parent:
        case ast.Compare(ops=[operator, *_]):
            return not isinstance(operator, ast.Is | ast.IsNot)
        case ast.Subscript(_, key) | ast.Call(ast.Attribute(_, "get" | "startswith"), [key, *_]):
            return key is node
        case ast.Match() | ast.Attribute(_, "startswith"):
            return True
        case ast.JoinedStr(parts):
            return any(map(_names_an_architecture, parts))
    return isinstance(parent, ast.BinOp) and _names_an_architecture(parent.left)


def _names_an_architecture(node: ast.expr) -> bool:
    text = getattr(node, "value", None)
    return isinstance(text, str) and bool(re.search(r"(?:sm|compute)_?(?:%d|%s|$)", text))


def _derives(parent: ast.expr) -> bool:
    is_converted = isinstance(parent, ast.Call) and _CONVERTERS.fullmatch(last_name(parent.func))
    return bool(is_converted) or isinstance(parent, _DERIVED)
