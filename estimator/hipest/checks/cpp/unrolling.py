"""Loops that ask to be unrolled whole, and whose count is known only at run time."""

from bisect import bisect_left
from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.cpp.file import CppFile
from hipest.cpp.semantics.functions import is_kernel
from hipest.cpp.semantics.types import declared_type
from hipest.cpp.semantics.variables import initial_value, is_global_name, only_value, variable_of
from hipest.cpp.syntax.nodes import (
    COMPARISONS,
    Binary,
    Cast,
    DeclGroup,
    FunctionDecl,
    Identifier,
    Loop,
    Member,
    Node,
    VarDecl,
    remembered,
)
from hipest.model.place import Place


@check("run-time-unroll")
def run_time_unrolls(file: CppFile) -> Iterator[Hazard]:
    for pragma, following in file.code.unrolls:
        at = bisect_left(file.start, pragma.offset, hi=file.code.code_end)
        if following == "for" and _may_vary(file, at + 1) and not _has_count(file, pragma):
            loop = file.node_at(at)
            if isinstance(loop, Loop) and any(map(_is_given_at_launch, _limits(loop))):
                yield Hazard("run-time-unroll", pragma, "#pragma unroll")


def _may_vary(file: CppFile, opening: int) -> bool:
    """Most such loops have only their counter and constants in capitals between the parentheses."""
    names = {word for word in file.text[opening : file.skip(opening)] if word.islower() or "Dim" in word}
    return len(names - {"int", "unsigned"}) > 1


def _has_count(file: CppFile, pragma: Place) -> bool:
    return bool(file.lines.snippet(pragma.line).partition("unroll")[2].partition("/")[0].strip())


def _limits(loop: Loop) -> list[Node]:
    """The first value, the bound and the step of a loop with one counter and one test."""
    counters = loop.start.declared if isinstance(loop.start, DeclGroup) else []
    test, step = loop.condition, loop.step
    if len(counters) != 1 or not (isinstance(test, Binary) and test.sign in COMPARISONS):
        return []
    first = initial_value(counters[0]) if isinstance(counters[0], VarDecl) else None
    limits = [*filter(None, [first]), *test.parts, *([step.right] if isinstance(step, Binary) else [])]
    is_window = first and test.right.words[: len(first.words) + 1] == [*first.words, "+"]
    return [] if is_window else limits


@remembered(False)
def _is_given_at_launch(value: Node) -> bool:
    """From a launch's size or a kernel's argument. A device function's may be a constant once inlined."""
    match value:
        case Binary("+" | "-" | "*" | "/" | ">>" | "<<") | Cast():
            return any(map(_is_given_at_launch, value.parts))
        case Member(owner):
            return is_global_name(owner, value.file.rules.words["launch_sizes"])
        case Identifier() if variable := variable_of(value):
            if isinstance(kernel := variable.parent, FunctionDecl):
                return is_kernel(kernel) and declared_type(variable).is_integer
            source = only_value(variable)
            return source is not None and _is_given_at_launch(source)
    return False
