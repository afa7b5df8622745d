"""Which declaration a name refers to: through blocks, classes, namespaces and includes."""

from collections.abc import Iterator
from typing import cast

from hipest.cpp.macros import MOST_FILES, macros_named, position
from hipest.cpp.semantics import types
from hipest.cpp.syntax.nodes import (
    Block,
    Call,
    ClassDecl,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    If,
    Lambda,
    Loop,
    MacroDecl,
    Member,
    NamespaceDecl,
    Node,
    declared_in,
    remembered,
)
from hipest.model.project import State

_DEEPEST_BASE = 8
_SCOPES = (Block, Decl, DeclGroup, Lambda, Loop, If)


@remembered(list[Decl]())
def declarations(node: Node) -> list[Decl]:
    """Of a name or member. There are several for overloads, or where an `#if` is undecided."""
    if isinstance(node, Member):
        owner = types.type_of(node.owner).declaration
        return members(owner, node.name) if owner else []
    if not isinstance(node, Identifier):
        return []
    if node.scope:
        return _qualified(node, node.scope)
    is_called = isinstance(node.parent, Call) and node.parent.callee is node
    macros: list[Decl] = [macro for macro in macros_named(node) if is_called or macro.parameters is None]
    return macros or ([] if node.is_global else _local(node)) or _outer(node, ())


def declaration(node: Node) -> Decl | None:
    """The nearest one."""
    return next(iter(declarations(node)), None)


def members(owner: ClassDecl, name: str, depth: int = _DEEPEST_BASE) -> list[Decl]:
    """Its own, or else those of the bases that are known and depend on no template parameter."""
    if owner.body is None:
        return [enumerator for enumerator in owner.enumerators if enumerator.name == name]
    if found := _live(declared_in(owner.body, name)):
        return found
    bases = (types.named_type(base) for base in owner.bases if depth)
    known = (base.declaration for base in bases if base.declaration and not base.is_dependent)
    return next(filter(None, (members(base, name, depth - 1) for base in known)), [])


@remembered(cast(ClassDecl | None, None))
def owner_of(declared: Decl) -> ClassDecl | None:
    """The class that a member belongs to, also where it is defined outside it."""
    if declared.qualifier:
        return types.named_type(declared.qualifier).declaration
    block = declared.enclosing(Block)
    owner = block.parent if block and block.kind == "class" else None
    return owner if isinstance(owner, ClassDecl) and isinstance(declared.parent, DeclGroup) else None


@remembered(tuple[str, ...]())
def namespace_of(node: Node) -> tuple[str, ...]:
    around = node.enclosing(NamespaceDecl)
    return (*namespace_of(around), *filter(None, around.name.split("::"))) if around else ()


def _live(found: list[Decl]) -> list[Decl]:
    if len(found) < 2:
        return found
    return [each for each in found if each.file.is_live(position(each))] or found


def _local(name: Identifier) -> list[Decl]:
    inner: Node = name
    at = name.at
    while around := inner.parent:
        if around.run is not inner.run:
            at = around.first
        if isinstance(around, _SCOPES) and (found := _declared_by(around, inner, name.name, at)):
            return found
        inner = around
    return []


def _declared_by(around: Node, inner: Node, name: str, at: int) -> list[Decl]:
    """What `around` brings into scope for the token `at` of its part `inner`."""
    if isinstance(around, Block):
        is_code = around.kind == "code" and name in around.names
        return _latest([each for each in declared_in(around, name) if each.at < at]) if is_code else []
    if isinstance(around, ClassDecl):
        if inner is around.body or inner in around.enumerators:
            return [around] if name == around.name else members(around, name)
        return []
    found = [each for each in _introduced(around) if each.name == name and each.at < at]
    if not found and isinstance(around, Decl) and around.qualifier and around.at < at:
        return members(owner, name) if (owner := owner_of(around)) else []
    return found


def _introduced(node: Node) -> Iterator[Decl]:
    if isinstance(node, FunctionDecl | Lambda | MacroDecl):
        yield from node.parameters or ()
    elif isinstance(node, DeclGroup):
        yield from node.template or ()
    elif isinstance(node, Loop | If):
        for part in (node.start, node.condition):
            yield from part.declared if isinstance(part, DeclGroup) else ()


def _latest(found: list[Decl]) -> list[Decl]:
    """One block declares a name twice only in different arms of an `#if`."""
    found = _live(found)
    if len(found) > 1 and found[-1].file.unit.state(found[-1].file.branch(position(found[-1]))) == State.ON:
        return found[-1:]
    return found[::-1]


def _qualified(name: Identifier, scope: Identifier) -> list[Decl]:
    owner = types.named_type(scope)
    if owner.declaration:
        return members(owner.declaration, name.name)
    return [] if owner.is_dependent else _outer(name, tuple(scope.qualified.split("::")))


def _outer(name: Identifier, qualifier: tuple[str, ...]) -> list[Decl]:
    """In the file itself, else in what it includes, else in what its includers see."""
    file, program = name.file, name.file.program
    if name.name not in program.declared:
        return []
    here = () if name.is_global else namespace_of(name)
    key = (name.name, qualifier, here)
    if key not in file.lookups:
        number, visible, holders = file.unit.number, program.project.possible, program.declared[name.name]
        found = _seen(file.declared(name.name), qualifier, here) if number in holders else []
        for ring in (visible.closure, visible.sometimes):
            if not found or (ring is visible.closure and isinstance(found[0], FunctionDecl)):
                others = (program.file(n) for n in (holders & ring[number])[:MOST_FILES] if n != number)
                found += _seen(
                    [each for other in others for each in other.declared(name.name)], qualifier, here
                )
        file.lookups[key] = _live(found)
    return file.lookups[key]


def _seen(found: list[Decl], qualifier: tuple[str, ...], here: tuple[str, ...]) -> list[Decl]:
    """Those of the innermost namespace that has any, else those of one that some `using` opens."""
    spaces = [(each, namespace_of(each)) for each in found if not each.qualifier]
    for depth in range(len(here), -1, -1):
        if nearest := [each for each, space in spaces if space == (*here[:depth], *qualifier)]:
            return nearest
    if qualifier:
        return [each for each, space in spaces if space[-len(qualifier) :] == qualifier]
    return [each for each, space in spaces if space and space[-1] in each.file.program.opened_namespaces]
