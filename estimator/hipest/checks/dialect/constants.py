"""Constants of a class that are named through a reference, which clang does not take for constants."""

from collections.abc import Iterator

from hipest.checks.check import Hazard, check, gpu_index, is_gpu_source
from hipest.cpp.outline import names_after, outside_functions
from hipest.cpp.program import CppFile
from hipest.cpp.semantics.flow import initialised_by
from hipest.cpp.semantics.meaning import owner_of
from hipest.cpp.semantics.variables import is_local, uses, variable_of
from hipest.cpp.syntax.nodes import (
    Call,
    Identifier,
    If,
    Jump,
    Member,
    Node,
    TypeName,
    Unary,
    VarDecl,
    remembered,
)

_BEFORE_CONSTANT = frozenset(["static", "enum"])


@remembered(False)
def must_be_constant(part: Node) -> bool:
    for user in part.ancestors():
        if isinstance(user, VarDecl):
            if part in user.bounds:
                return user.says("static", *user.rules.words["shared_qualifiers"]) or not is_local(user)
            is_passed_on = user.is_const and initialised_by(part) and any(map(must_be_constant, uses(user)))
            return (
                user.says("constexpr")
                or user.is_template_parameter
                or user.written is None
                or bool(is_passed_on)
            )
        if isinstance(user, Identifier | Member) and part in (user.arguments or ()):
            return True
        if isinstance(user, Call) and user.name in user.rules.words["constant_takers"]:
            return True
        if isinstance(user, Jump | If):
            return "constexpr" in user.words[:2] or user.keyword == "case"
        if part.is_statement:
            return False
        part = user
    return False


def _class_constants(file: CppFile) -> set[str]:
    """The names that may be those of static constants or enumerators."""
    keywords = outside_functions(file, file.find_any(_BEFORE_CONSTANT))
    return {file.text[at] for each in keywords for at in names_after(file, each) if file.text[at + 1] != "("}


@check("constant-through-reference")
def constants_through_references(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    text, names = file.text, gpu_index(file.program, _class_constants).in_file(file)
    places = (
        at + 1 for name in sorted(names) for at in file.find(".", name) if text[at + 2] not in ("(", "=")
    )
    for member in map(file.node_at, places):
        if isinstance(member, Member) and _is_evaluated(member) and _is_at_run_time(member.owner):
            constant = variable_of(member)
            is_static = constant and constant.is_const and (constant.says("static") or not constant.written)
            if is_static and must_be_constant(member):
                yield Hazard("constant-through-reference", member, member.spelling)


def _is_at_run_time(owner: Node) -> bool:
    """A reference in a function, or a field, which is read through `this`."""
    variable = variable_of(owner) if isinstance(owner, Identifier) else None
    if variable is None or variable.says("static", "constexpr") or variable.is_template_parameter:
        return False
    bound = variable_of(variable.value) if variable.value else None
    is_to_a_global = bound is not None and not is_local(bound) and owner_of(bound) is None
    return owner_of(variable) is not None or (
        variable.is_reference and is_local(variable) and not is_to_a_global
    )


def _is_evaluated(member: Member) -> bool:
    user = member.parent
    is_measured = isinstance(user, TypeName) or (isinstance(user, Unary) and user.sign == "sizeof")
    return not (is_measured or member.called)
