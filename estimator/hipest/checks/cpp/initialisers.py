"""Variables in GPU memory whose type has a constructor with work to do. Nothing can run it there."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.sources import is_gpu_source, written_name
from hipest.cpp.file import CppFile
from hipest.cpp.macros import position
from hipest.cpp.program import Program
from hipest.cpp.semantics.functions import definitions, space_of, specifiers_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.types import declared_type, named_type
from hipest.cpp.syntax.keywords import BUILT_IN_TYPES, SPECIFIERS, is_attribute
from hipest.cpp.syntax.nodes import (
    ClassDecl,
    Decl,
    DeclGroup,
    FunctionDecl,
    InitList,
    Unparsed,
    VarDecl,
    remembered,
)

_SHARED = frozenset(["__shared__"])
_GLOBAL = frozenset(["__device__", "__constant__", "__managed__"])


@check("shared-initialiser")
def shared_initialisers(file: CppFile) -> Iterator[Hazard]:
    """nvcc warns and skips the constructor."""
    for variable in _variables(file, _SHARED):
        kind = declared_type(variable)
        if _is_constructed(kind, file):
            yield Hazard("shared-initialiser", variable, written_name(kind))


@check("device-initialiser")
def device_initialisers(file: CppFile) -> Iterator[Hazard]:
    """nvcc refuses constructors here too, so only the types that gain one under HIP matter."""
    for variable in _variables(file, _GLOBAL) if file.program.holders(state_types(file.program)) else ():
        kind = declared_type(variable)
        if _holds_a_state(kind, file) and "__shared__" not in specifiers_of(variable):
            yield Hazard("device-initialiser", variable, written_name(kind))


@once
def state_types(program: Program) -> frozenset[str]:
    return program.with_hip_names(program.rules.words["random_states"])


def _variables(file: CppFile, attributes: frozenset[str]) -> Iterator[VarDecl]:
    """The definitions with one of these attributes, but for those that are plainly numbers or functions."""
    words = attributes | file.program.macros_using(attributes)
    for at in file.find_any(words) if file.has(words) and is_gpu_source(file) else ():
        text, name = file.text, at + 1
        while text[name] in SPECIFIERS or is_attribute(text[name]):
            name = file.skip(name + 1) if text[name + 1] == "(" else name + 1
        is_in_function = attributes is _GLOBAL and file.body_number(at) >= 0
        if not _is_plain(file, name) and not is_in_function and (node := file.node_at(at)):
            group = node.enclosing(DeclGroup)
            for each in group.declared if group and group.written and group.written.holds(node) else ():
                if (
                    isinstance(each, VarDecl)
                    and not each.says("extern")
                    and not attributes.isdisjoint(specifiers_of(each))
                ):
                    yield each


def _is_plain(file: CppFile, at: int) -> bool:
    word, rules = file.text[at], file.rules
    is_number = word in rules.data.syntax.typedefs or rules.patterns["vector_type"].fullmatch(word)
    return word in BUILT_IN_TYPES or (bool(is_number) and word not in file.program.declared)


def _is_constructed(kind: Type, file: CppFile) -> bool:
    if kind.pointers:
        return False
    if kind.declaration:
        return _has_work(kind.declaration)
    return kind.name in state_types(file.program) or kind.name in file.rules.words["constructed_types"]


@remembered(False)
def _has_work(declared: ClassDecl) -> bool:
    """Whether its default constructor or its destructor does anything."""
    members = [m for m in _members(declared) if not m.says("static", "friend")]
    fields = [m for m in members if isinstance(m, VarDecl)]
    functions = [m for m in members if isinstance(m, FunctionDecl)]
    parts = [] if declared.key == "union" else [*map(declared_type, fields), *map(named_type, declared.bases)]
    return (
        any(field.value and not isinstance(field.value, Unparsed) for field in fields)
        or any(function.says("virtual") or _runs_unasked(function, declared) for function in functions)
        or any(_is_constructed(part, declared.file) for part in parts)
    )


def _members(declared: ClassDecl) -> Iterator[Decl]:
    """With those of its anonymous unions and structs."""
    for group in declared.body.children() if declared.body else ():
        if isinstance(group, DeclGroup) and group.file.is_live(position(group)):
            inner = group.written.defined if group.written and not group.declared else None
            yield from _members(inner) if inner and not inner.name else group.declared


def _runs_unasked(function: FunctionDecl, owner: ClassDecl) -> bool:
    if function.name.lstrip("~") != owner.name or function.template or "default" in function.trailing:
        return False
    if function.parameters:
        return all(parameter.value for parameter in function.parameters)
    if space_of(function) == "host" and not function.says("constexpr") and function.name == owner.name:
        return "delete" not in function.trailing
    return any(map(_does_something, definitions([function])))


def _does_something(function: FunctionDecl) -> bool:
    statements = function.body.children() if function.body else ()
    initialisers = (part for part in function.parts if isinstance(part, InitList))
    return any(each.items for each in initialisers) or any(
        each.words != [";"] and each.file.is_live(position(each)) and "static_assert" not in each.words
        for each in statements
    )


def _holds_a_state(kind: Type, file: CppFile, depth: int = 4) -> bool:
    if kind.pointers or not kind.declaration:
        return not kind.pointers and kind.name in state_types(file.program)
    fields = (m for m in _members(kind.declaration) if isinstance(m, VarDecl) and not m.says("static"))
    return depth > 0 and any(_holds_a_state(declared_type(field), file, depth - 1) for field in fields)
