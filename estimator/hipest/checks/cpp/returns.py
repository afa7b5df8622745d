"""Device functions that promise a value and return none. nvcc returns from them, and clang does not."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.cpp.file import CppFile
from hipest.cpp.macros import position
from hipest.cpp.program import Program
from hipest.cpp.semantics.functions import callers
from hipest.cpp.semantics.types import declared_type
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import FunctionDecl, Loop


@once
def _exits(program: Program) -> frozenset[str]:
    words = program.rules.words["exits"]
    return words | program.macros_using(words)


@check("missing-return")
def missing_returns(file: CppFile) -> Iterator[Hazard]:
    """Only those with no way out at all: a path that lacks one may never be taken."""
    for function in map(file.function_at, _suspects(file)):
        if isinstance(function, FunctionDecl) and _has_result(function) and _ends(function):
            yield from [Hazard("missing-return", function, function.name)] if _is_used(function) else []


def _is_used(function: FunctionDecl) -> bool:
    """The uses of an operator are not followed."""
    return function.name.startswith("operator") or any(
        call.file.is_live(position(call)) for call in callers(function)
    )


def _suspects(file: CppFile) -> Iterator[int]:
    """By their tokens, the ends of the device functions with a result and no exit."""
    functions = file.unit.facts.functions if file.unit.facts.has_gpu_code else ()
    for function, first, close in zip(functions, file.heads, file.closes, strict=False):
        owner, _, name = function.name.rpartition("::")
        is_constructor = name.lstrip("~") == owner.rpartition("::")[2]
        if function.space not in ("device", "both") or is_constructor:
            continue
        opening = file.partner[close] if file.is_paired(close) else first
        head = file.text[first:opening]
        if close > opening + 1 and "void" not in head[: head.index(name) if name in head else None]:
            body = file.text[opening:close]
            yield from [close] if "return" not in body and _exits(file.program).isdisjoint(body) else []


def _has_result(function: FunctionDecl) -> bool:
    """A template's result may be `void`, unless it takes a value of that type too."""
    result = declared_type(function)
    if result.parameter and not result.pointers:
        taken = map(declared_type, function.parameters)
        return any(each.parameter is result.parameter and not each.pointers for each in taken)
    is_vector = function.file.rules.patterns["vector_type"].fullmatch(result.name)
    return bool(result.bits or result.pointers or result.declaration or is_vector)


def _ends(function: FunctionDecl) -> bool:
    """Not with a loop that never does, nor with a macro that the project lacks."""
    last = function.body.statement(len(function.body.starts) - 1) if function.body else None
    if isinstance(last, Loop):
        return (
            last.condition is not None and not value_of(last.condition) and last.condition.words != ["true"]
        )
    return last is not None and not last.words[0].isupper()
