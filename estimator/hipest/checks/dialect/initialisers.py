"""Variables in GPU memory whose initialiser needs the host: a constructor with work to do, or a function."""

from collections.abc import Iterator

from hipest.checks.check import Hazard, check, is_gpu_source, written_name
from hipest.cpp.macros import is_live
from hipest.cpp.outline import is_in_head, names_after, outside_functions
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.functions import definitions
from hipest.cpp.semantics.meaning import declared_type, functions_named, named_type, owner_of
from hipest.cpp.semantics.spaces import is_in_shared_memory, space_of, specifiers_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.variables import is_local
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

_BEFORE_VALUE = frozenset([*"=[{(", "__attribute__"])


@check("shared-initialiser")
def shared_initialisers(file: CppFile) -> Iterator[Hazard]:
    """nvcc warns and skips the constructor."""
    for variable in _variables(file, file.rules.words["shared_qualifiers"]):
        kind = declared_type(variable)
        if _is_constructed(kind, file):
            yield Hazard("shared-initialiser", variable, written_name(kind))


@check("device-initialiser")
def device_initialisers(file: CppFile) -> Iterator[Hazard]:
    """nvcc refuses constructors here too, so only the types that gain one under HIP matter."""
    if not file.sees(state_types(file.program)):
        return
    for variable in _variables(file, file.rules.words["memory_qualifiers"]):
        kind = declared_type(variable)
        if _is_or_holds_a_state(kind, file) and not is_local(variable) and not is_in_shared_memory(variable):
            yield Hazard("device-initialiser", variable, written_name(kind))


@check("host-function-table")
def host_function_tables(file: CppFile) -> Iterator[Hazard]:
    """clang copies each constant that other files can see to the device, which has no host functions."""
    if not is_gpu_source(file):
        return
    for table in _exportable(file):
        if isinstance(table, VarDecl) and table.value and _is_exported_constant(table):
            named = (each for name in table.value.walk() if not name.called for each in functions_named(name))
            if any(space_of(each) == "host" and not _is_inline(each) for each in named):
                yield Hazard("host-function-table", table, table.name)


def _exportable(file: CppFile) -> Iterator[Decl | None]:
    """What is declared under a qualified name, or under one that an `extern` declaration has."""
    text, keywords = file.text, outside_functions(file, file.find("extern"))
    names = {text[at] for each in keywords for at in names_after(file, each) if text[at + 1] != "("}
    places = [at + 1 for at in file.find("::") if text[at + 2] in _BEFORE_VALUE]
    places += (at for name in names for at in file.declaring(name) if text[at + 1] != ";")
    return (file.root.declared_at(at, members=True) for at in outside_functions(file, sorted({*places})))


def _is_exported_constant(variable: VarDecl) -> bool:
    if not (variable.is_const or "const" in variable.run.text[variable.at - 3 : variable.at]):
        return False
    if variable.qualifier:
        return variable.template is None
    return any(each.says("extern") for each in file_of(variable).declared(variable.name))


def _is_inline(function: FunctionDecl) -> bool:
    """clang compiles such a function for the device too."""
    is_in_class = function.body and owner_of(function) and not function.qualifier
    return bool(
        is_in_class or function.template or (function.says("inline", "constexpr", "static") and function.body)
    )


@once
def state_types(program: Program) -> frozenset[str]:
    return program.with_hip_names(program.rules.words["random_states"])


def _variables(file: CppFile, attributes: frozenset[str]) -> Iterator[VarDecl]:
    """The definitions with one of these attributes."""
    if not is_gpu_source(file):
        return
    places = file.find_any(attributes | file.program.macros_using(attributes))
    for attribute in filter(None, (file.node_at(at) for at in places if not is_in_head(file, at))):
        group = attribute.enclosing(DeclGroup)
        if group and group.written and group.written.holds(attribute):
            variables = (
                each for each in group.declared if isinstance(each, VarDecl) and not each.says("extern")
            )
            yield from (each for each in variables if not attributes.isdisjoint(specifiers_of(each)))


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
        or any(_is_constructed(part, file_of(declared)) for part in parts)
    )


def _members(declared: ClassDecl) -> Iterator[Decl]:
    """With those of its anonymous unions and structs."""
    for group in filter(is_live, declared.groups()):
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
        each.words != [";"] and is_live(each) and "static_assert" not in each.words for each in statements
    )


def _is_or_holds_a_state(kind: Type, file: CppFile) -> bool:
    if kind.pointers:
        return False
    return _holds_a_state(kind.declaration) if kind.declaration else kind.name in state_types(file.program)


@remembered(False)
def _holds_a_state(declared: ClassDecl) -> bool:
    fields = (m for m in _members(declared) if isinstance(m, VarDecl) and not m.says("static"))
    return any(_is_or_holds_a_state(declared_type(field), file_of(declared)) for field in fields)
