"""Members of a base class that hangs on a template parameter. clang finds them only through `this->`."""

from collections.abc import Iterator
from typing import NamedTuple

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.sources import gpu_files, is_gpu_source
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.semantics.lookup import declarations
from hipest.cpp.semantics.types import named_type
from hipest.cpp.syntax.keywords import NOT_A_TYPE
from hipest.cpp.syntax.nodes import ClassDecl, Decl, FunctionDecl, Identifier, InitList, VarDecl, declared_in

_DEEPEST_BASE = 6


class _Derived(NamedTuple):
    declaration: ClassDecl
    inherited: dict[str, ClassDecl]
    """The names that only its dependent bases declare, each with that base."""


@once
def _derived_classes(program: Program) -> dict[str, list[_Derived]]:
    found: dict[str, list[_Derived]] = {}
    for file in gpu_files(program, "template"):
        text = file.text
        for at in file.find_any({"struct", "class"}):
            has_bases = text[at - 1] in (">", ">>") and text[file.after_template(at + 2)] in (":", "final")
            derived = file.node_at(at + 1) if has_bases else None
            if isinstance(derived, ClassDecl) and derived.template and (names := _inherited(derived)):
                found.setdefault(derived.name, []).append(_Derived(derived, names))
    return found


def _inherited(derived: ClassDecl) -> dict[str, ClassDecl]:
    bases = [named_type(base) for base in derived.bases]
    if derived.body is None or not all(base.is_dependent for base in bases):
        return {}
    found: dict[str, ClassDecl] = {}
    for _ in range(_DEEPEST_BASE):
        known = [base.declaration for base in bases if base.declaration]
        found = {name: base for base in known if base.body for name in base.body.names} | found
        bases = [named_type(written) for base in known for written in base.bases]
    taken = derived.body.names.keys() | derived.file.rules.words["standard_functions"]
    return {name: base for name, base in found.items() if name not in taken and name != base.name}


@check("missing-this")
def missing_this(file: CppFile) -> Iterator[Hazard]:
    classes = _derived_classes(file.program)
    for name in sorted(classes.keys() & file.words.keys()) if classes and is_gpu_source(file) else ():
        for derived in classes[name]:
            for first, stop in _extents(file, derived.declaration, is_only=len(classes[name]) == 1):
                yield from _unqualified_uses(file, derived, first, stop)


def _extents(file: CppFile, derived: ClassDecl, *, is_only: bool) -> Iterator[tuple[int, int]]:
    """The class's body, and its members that are defined outside it."""
    if derived.body and derived.file.is_same(file):
        yield derived.body.first, derived.body.stop
    for at in file.find(derived.name) if is_only else ():
        if file.text[at + 1] == "<" and file.text[file.after_template(at + 1)] == "::":
            function = file.function_at(at)
            if isinstance(function, FunctionDecl) and function.template and function.qualifier:
                yield from [(function.at + 1, function.stop)] if function.qualifier.at == at else []


def _unqualified_uses(file: CppFile, derived: _Derived, first: int, stop: int) -> Iterator[Hazard]:
    text = file.text
    found = [
        at for at in file.positions(derived.inherited, first, stop) if text[at - 1] not in (".", "->", "::")
    ]
    # Whatever looks like a declaration counts as one, since the parser may not see it in a macro's arguments.
    own = {text[at] for at in found if text[at - 1].isidentifier() and text[at - 1] not in NOT_A_TYPE}
    for at in found:
        name = file.node_at(at) if text[at] not in own and text[at] not in file.program.declared else None
        if isinstance(name, Identifier) and _is_in_a_member(name) and not declarations(name):
            body = derived.inherited[name.name].body
            if body and any(_fits(name, member) for member in declared_in(body, name.name)):
                yield from (
                    [] if _may_come_from_a_macro(name, derived) else [Hazard("missing-this", name, name.name)]
                )


def _may_come_from_a_macro(name: Identifier, derived: _Derived) -> bool:
    """A macro in the class's body may declare a member of the same name."""
    return not name.file.program.macros_using(frozenset([name.name])).isdisjoint(derived.declaration.words)


def _is_in_a_member(name: Identifier) -> bool:
    function = name.enclosing(FunctionDecl)
    is_initialised = isinstance(name.parent, InitList) and name.parent.written is name
    return function is not None and not function.says("static", "friend") and not is_initialised


def _fits(name: Identifier, member: Decl) -> bool:
    """A friend is no member: its arguments find it."""
    if isinstance(member, FunctionDecl) and not member.says("friend"):
        return name.called is not None and len(name.called.arguments) <= len(member.parameters)
    return isinstance(member, VarDecl)
