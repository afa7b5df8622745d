"""The type of an expression or declaration, as the AMD build has it, or `UNKNOWN`."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from hipest.cpp.macros import expansions
from hipest.cpp.semantics import functions, lookup, operations, values
from hipest.cpp.semantics.type import DEPENDENT, UNKNOWN, Type, built_in, common, of_constant
from hipest.cpp.syntax import nodes
from hipest.cpp.syntax.nodes import (
    ClassDecl,
    Decl,
    FunctionDecl,
    Node,
    TypedefDecl,
    TypeParameter,
    VarDecl,
    remembered,
)


@remembered(UNKNOWN)
def type_of(node: Node) -> Type:
    if found := expansions(node):
        return agreed(map(type_of, found))
    match node:
        case nodes.Constant(word):
            return of_constant(word)
        case nodes.Identifier():
            return operations.of_name(node)
        case nodes.Member():
            return operations.of_member(node)
        case nodes.Call():
            return operations.of_call(node)
        case nodes.Cast(to) | nodes.InitList(written=Node() as to):
            return named_type(to)
        case nodes.Subscript(array):
            return operations.element(type_of(array))
        case nodes.Unary(sign, operand):
            return operations.of_unary(sign, operand)
        case nodes.Binary(sign, left, right):
            return operations.of_binary(sign, left, right)
        case nodes.Conditional(_, yes, no):
            return type_of(yes) if type_of(yes) == type_of(no) else common(type_of(yes), type_of(no))
    return UNKNOWN


@remembered(UNKNOWN)
def declared_type(declared: Decl) -> Type:
    """Of a variable or alias; for a function, of its result."""
    if isinstance(declared, ClassDecl):
        is_generic = any(
            each.template for each in (declared, *declared.ancestors()) if isinstance(each, Decl)
        )
        return Type(declared.name, declaration=declared, is_dependent=is_generic)
    if isinstance(declared, TypeParameter):
        return replace(DEPENDENT, parameter=declared)
    if declared.written is None:
        enumeration = declared.parent if isinstance(declared.parent, ClassDecl) else None
        return declared_type(enumeration) if enumeration else UNKNOWN
    if declared.written.built_in == ["auto"]:
        return _deduced(declared)
    core = named_type(declared.written)
    if declared.pointers or declared.bounds:
        bounds = tuple(values.value_of(bound) if bound else None for bound in declared.bounds)
        core = core.pointer_to(declared.pointers)
        core = replace(core, bounds=(*bounds, *core.bounds))
    return (
        replace(core, aliases=(declared.name, *core.aliases)) if isinstance(declared, TypedefDecl) else core
    )


@remembered(UNKNOWN)
def named_type(node: Node) -> Type:
    """What a name or written type means. A name that the project does not declare stands for itself."""
    if isinstance(node, nodes.TypeName):
        core = built_in(node.built_in) if node.built_in else UNKNOWN
        if node.defined or node.name:
            core = declared_type(node.defined) if node.defined else named_type(node.name or node)
        elif node.of:
            core = type_of(node.of)
        return core.pointer_to(node.pointers)
    if found := expansions(node):
        return agreed(map(named_type, found))
    if not isinstance(node, nodes.Identifier):
        return UNKNOWN
    declared = lookup.declarations(node)
    kinds = [each for each in declared if isinstance(each, ClassDecl | TypedefDecl | TypeParameter)]
    if not kinds:
        return UNKNOWN if declared else _foreign(node)
    primary = [each for each in kinds if each.specialised is None]
    meant = agreed(map(declared_type, primary))
    if node.scope:
        meant = bound(meant, named_type(node.scope))
    if node.arguments is not None and primary:
        return _instance(meant, primary[0], node.arguments, is_specialised=len(primary) < len(kinds))
    return meant


def is_type(node: Node) -> bool:
    """Whether a name is known to be a type."""
    if found := expansions(node):
        return all(map(is_type, found))
    if not isinstance(node, nodes.Identifier):
        return isinstance(node, nodes.TypeName)
    if declared := lookup.declarations(node):
        return any(isinstance(each, ClassDecl | TypedefDecl | TypeParameter) for each in declared)
    syntax = node.file.rules.data.syntax
    return (
        node.name in syntax.typedefs
        or bool(node.file.rules.patterns["vector_type"].fullmatch(node.name))
        or f"sizeof({node.name})" in syntax.sizes
    )


def is_dependent(node: Node) -> bool:
    """Whether a type or value hangs on a template parameter."""
    if is_type(node):
        return named_type(node).is_dependent
    names = (each for each in node.walk() if isinstance(each, nodes.Identifier))
    return any(map(_names_dependent, names))


@remembered(False)
def _names_dependent(name: nodes.Identifier) -> bool:
    declared = lookup.declaration(name)
    if not isinstance(declared, VarDecl):
        return named_type(name).is_dependent
    if declared.is_template_parameter or declared_type(declared).is_dependent:
        return True
    return declared.value is not None and declared.is_const and is_dependent(declared.value)


def agreed(found: Iterable[Type]) -> Type:
    first, *others = [*found] or [UNKNOWN]
    same = all((t.name, t.pointers, t.bounds) == (first.name, first.pointers, first.bounds) for t in others)
    return first if same else UNKNOWN


def _foreign(name: nodes.Identifier) -> Type:
    if name.scope and named_type(name.scope).is_dependent:
        return DEPENDENT
    spelt = name.qualified.removeprefix("std::")
    if meant := name.file.rules.data.syntax.typedefs.get(spelt):
        return Type(meant, aliases=(spelt,))
    arguments = tuple(name.arguments or ())
    return Type(name.qualified, arguments=arguments, is_dependent=any(map(is_dependent, arguments)))


def _instance(meant: Type, template: Decl, arguments: list[Node], *, is_specialised: bool) -> Type:
    """A specialisation may have other members than the template, so then none is known."""
    depends = any(map(is_dependent, arguments))
    if isinstance(template, TypedefDecl):
        return replace(bound(meant, Type("", arguments=tuple(arguments)), template), is_dependent=depends)
    declaration = None if is_specialised else meant.declaration
    return replace(meant, arguments=tuple(arguments), is_dependent=depends, declaration=declaration)


def bound(found: Type, owner: Type, template: Decl | None = None) -> Type:
    """A member's type, with the owner's template argument in place of the parameter."""
    template = template or owner.declaration
    for parameter, argument in zip(
        template.template or () if template else (), owner.arguments, strict=False
    ):
        if parameter is found.parameter:
            given = named_type(argument).pointer_to(found.pointers)
            return replace(given, bounds=(*found.bounds, *given.bounds))
    is_settled = found.is_dependent and bool(owner.arguments) and not owner.is_dependent
    return replace(found, is_dependent=False) if is_settled else found


def _deduced(declared: Decl) -> Type:
    value = declared.value if isinstance(declared, VarDecl) else None
    if isinstance(value, nodes.InitList) and value.written is None:
        value = value.items[0] if len(value.items) == 1 else None
    if isinstance(declared, FunctionDecl):
        return agreed(map(type_of, functions.results(declared)))
    if value is None:
        return UNKNOWN
    return type_of(value) if declared.is_reference else type_of(value).decayed()
