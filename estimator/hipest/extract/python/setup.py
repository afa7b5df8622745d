"""Reads what a Python build script asks for: flags, libraries and requirements."""

import ast
from collections.abc import Iterator, Sequence

from hipest.builds.setup_py import SetupScript
from hipest.extract.build import scripts
from hipest.extract.build.manifests import requirement
from hipest.model.notes import Notes, Use
from hipest.python.conditions import Conditions
from hipest.python.module import Module, arguments, last_name
from hipest.python.values import Evaluator
from hipest.rules.ecosystem import Ecosystem


def read_setup(module: Module, conditions: Conditions, text: str, notes: Notes, known: Ecosystem) -> None:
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
