"""Statements that clang refuses or compiles otherwise than nvcc: `#pragma unroll`, and a missing `return`."""

from collections.abc import Iterator

from hipest.checks.check import Hazard, check, may_hold_device_code, statement_of
from hipest.cpp.macros import is_live
from hipest.cpp.outline import functions_where
from hipest.cpp.program import CppFile, Program, once
from hipest.cpp.semantics.functions import callers
from hipest.cpp.semantics.meaning import declared_type
from hipest.cpp.semantics.spaces import is_kernel, space_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import initial_value, is_global_name, only_value, variable_of
from hipest.cpp.syntax.nodes import (
    COMPARISONS,
    Binary,
    Block,
    Call,
    Cast,
    DeclGroup,
    FunctionDecl,
    Identifier,
    Loop,
    Member,
    Node,
    Unparsed,
    VarDecl,
    remembered,
)
from hipest.model.place import Place

_LOOPS = frozenset(["for", "while", "do"])


@check("stray-unroll")
def stray_unrolls(file: CppFile) -> Iterator[Hazard]:
    for place, following in file.code.unrolls:
        if following not in (*_LOOPS, "#", "") and not _may_loop(file, place):
            yield Hazard("stray-unroll", place, "#pragma unroll")


def _may_loop(file: CppFile, pragma: Place) -> bool:
    """A macro may bring the loop, and nvcc looks past a label. A call before a statement is a macro."""
    at = file.token_at(pragma)
    node = file.node_at(at)
    if node is None or file.text[at].isupper() or file.text[at] in file.program.macros_using(_LOOPS):
        return True
    statement = statement_of(node)
    if isinstance(statement, Call) and isinstance(statement.parent, Block):
        return statement.stop in statement.parent.starts
    return isinstance(statement, Unparsed) and file.text[at].isidentifier()


@check("run-time-unroll")
def run_time_unrolls(file: CppFile) -> Iterator[Hazard]:
    """Loops that ask to be unrolled whole, and whose count is known only at run time."""
    for pragma, following in file.code.unrolls:
        if following == "for" and not _has_count(file, pragma):
            loop = file.node_at(file.token_at(pragma))
            if isinstance(loop, Loop) and any(map(_is_given_at_launch, _limits(loop))):
                yield Hazard("run-time-unroll", pragma, "#pragma unroll")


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
            return is_global_name(owner, value.rules.words["launch_sizes"])
        case Identifier() if variable := variable_of(value):
            if isinstance(kernel := variable.parent, FunctionDecl):
                return is_kernel(kernel) and declared_type(variable).is_integer
            source = only_value(variable)
            return source is not None and _is_given_at_launch(source)
    return False


@once
def _exits(program: Program) -> frozenset[str]:
    words = program.rules.words["exits"]
    return words | program.macros_using(words) | {"return"}


@check("missing-return")
def missing_returns(file: CppFile) -> Iterator[Hazard]:
    """Device functions that promise a value and return none. nvcc returns from them, and clang does not.

    Only those with no way out at all: a path that lacks one may never be taken.
    """
    if not may_hold_device_code(file):
        return
    exits = _exits(file.program)
    leaving = {-1, *map(file.body_number, file.find_any(exits))}
    for function in functions_where(
        file, lambda at: file.text[at - 1] != "void" and file.body_number(at) not in leaving
    ):
        if (
            function.body
            and function.body.starts
            and exits.isdisjoint(function.body.words)
            and _has_result(function)
            and space_of(function) in ("device", "both")
            and _ends(function)
            and _is_used(function)
        ):
            yield Hazard("missing-return", function, function.name)


def _is_used(function: FunctionDecl) -> bool:
    """The uses of an operator are not followed."""
    return function.name.startswith("operator") or any(is_live(call) for call in callers(function))


def _has_result(function: FunctionDecl) -> bool:
    """A template's result may be `void`, unless it takes a value of that type too."""
    result = declared_type(function)
    if result.parameter and not result.pointers:
        taken = map(declared_type, function.parameters)
        return any(each.parameter is result.parameter and not each.pointers for each in taken)
    is_vector = function.rules.patterns["vector_type"].fullmatch(result.name)
    return bool(result.bits or result.pointers or result.declaration or is_vector)


def _ends(function: FunctionDecl) -> bool:
    """Not with a loop that never does, nor with a macro that the project lacks."""
    last = function.body.last_statement() if function.body else None
    if isinstance(last, Loop):
        return (
            last.condition is not None and not value_of(last.condition) and last.condition.words != ["true"]
        )
    return last is not None and not last.words[0].isupper()
