"""Constants of a class that are named through a reference, which clang does not take for constants."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.sources import gpu_files, is_gpu_source
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.semantics.flow import initialised_by
from hipest.cpp.semantics.lookup import owner_of
from hipest.cpp.semantics.variables import is_local, uses, variable_of
from hipest.cpp.syntax.nodes import Call, Identifier, If, Jump, Member, Node, VarDecl

_LONGEST_HEAD = 8


def must_be_constant(part: Node) -> bool:
    while user := part.parent:
        if isinstance(user, VarDecl):
            if part in user.bounds:
                return user.says("__shared__", "static") or not is_local(user)
            is_passed_on = user.is_const and initialised_by(part) and any(map(must_be_constant, uses(user)))
            return (
                user.says("constexpr")
                or user.is_template_parameter
                or user.written is None
                or bool(is_passed_on)
            )
        if isinstance(user, Identifier | Member) and part in (user.arguments or ()):
            return True
        if isinstance(user, Call) and user.name in ("static_assert", "__launch_bounds__"):
            return True
        if isinstance(user, Jump | If):
            return "constexpr" in user.words[:2] or user.keyword == "case"
        if part.is_statement:
            return False
        part = user
    return False


@once
def _static_constants(program: Program) -> frozenset[str]:
    """By their tokens, the names of those outside functions, and of the members of unnamed enumerations."""
    found = set[str]()
    for file in gpu_files(program, "static", "enum"):
        starts = (*file.find("static", "constexpr"), *file.find("static", "const"))
        for at in (*starts, *file.find("constexpr", "static"), *file.find("const", "static")):
            head = file.text[at : at + _LONGEST_HEAD]
            ends = (number for number, word in enumerate(head) if word in ("=", "{", "(", ";"))
            if head[end := next(ends, 0)] in ("=", "{") and file.body_number(at) < 0:
                found.add(head[end - 1])
        for at in file.find("enum", "{"):
            inside = range(at + 2, file.skip(at + 1))
            found.update(file.text[each] for each in inside if file.text[each - 1] in ("{", ","))
    return frozenset(filter(str.isidentifier, found))


@check("constant-through-reference")
def constants_through_references(file: CppFile) -> Iterator[Hazard]:
    names = _static_constants(file.program) if is_gpu_source(file) else frozenset[str]()
    for member in file.nodes(names, after=".", before=r"(?![(=] )"):
        if isinstance(member, Member) and _is_evaluated(member) and _is_at_run_time(member.owner):
            constant = variable_of(member)
            if constant and (constant.says("static") or not constant.written) and must_be_constant(member):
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
    return not {"sizeof", "decltype"} & set(member.run.text[member.first - 2 : member.first])
