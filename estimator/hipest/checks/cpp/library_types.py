"""Library types that differ after renaming: handles that stop being integers, and closed states."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.initialisers import state_types
from hipest.checks.cpp.sources import one_for_each_statement, written_name
from hipest.cpp.file import CppFile
from hipest.cpp.macros import meanings
from hipest.cpp.program import Program
from hipest.cpp.scans import callee_around, variables_of
from hipest.cpp.semantics.flow import receiving_type
from hipest.cpp.semantics.functions import callees
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.types import is_type, type_of
from hipest.cpp.semantics.variables import initial_value
from hipest.cpp.syntax.keywords import BUILT_IN_TYPES
from hipest.cpp.syntax.nodes import Binary, Call, Cast, Chevrons, Decl, Member, Node, Subscript, VarDecl

_HANDLES = ("texture", "surface", "address", "plan")
_UINT3, _DIM3 = frozenset(["uint3"]), frozenset(["dim3"])


@once
def _handle_kinds(program: Program) -> dict[str, str]:
    words = program.rules.words
    return {name: kind for kind in _HANDLES for name in program.with_hip_names(words[f"{kind}_handles"])}


@once
def _handle_calls(program: Program) -> dict[str, str]:
    words = program.rules.words
    return {name: kind for kind in _HANDLES[:2] for name in program.with_hip_names(words[f"{kind}_calls"])}


def _kind(found: Type, file: CppFile, *, pointers: int = 0) -> str | None:
    """Which handle a type is, or `integer`."""
    if found.declaration or found.bounds or found.pointers != pointers:
        return None
    is_integer = Type(found.name).is_integer and found.name != "bool"
    return "integer" if is_integer else _handle_kinds(file.program).get(found.name)


@check("handle-conversion")
@one_for_each_statement
def handle_conversions(file: CppFile) -> Iterator[Hazard]:
    """CUDA's handles are integers, and HIP's are pointers to different types."""
    for value, to in _conversions(file, frozenset(_handle_kinds(file.program))):
        source = type_of(value)
        kinds = {_kind(source, file), _kind(to, file)}
        if len(kinds - {None}) == 2 and not _is_null(value) and not _is_forced(value, to):
            yield Hazard("handle-conversion", value, f"{written_name(source)} to {written_name(to)}")


@check("handle-conversion")
def handle_arguments(file: CppFile) -> Iterator[Hazard]:
    """A surface call may start with the value, so there an integer proves nothing."""
    wanted = _handle_calls(file.program)
    for call in file.calls(frozenset(wanted)):
        has_value = call.name.startswith("surf")
        for argument in call.arguments[: 1 + has_value]:
            given = type_of(argument)
            kind = _kind(given, file, pointers=int("Create" in call.name))
            is_handle = kind in _HANDLES or (kind == "integer" and not has_value and not _is_null(argument))
            if is_handle and kind != wanted[call.name]:
                yield Hazard(
                    "handle-conversion", argument, f"{written_name(given)} to a {wanted[call.name]} handle"
                )


@check("extent-conversion")
@one_for_each_statement
def extent_conversions(file: CppFile) -> Iterator[Hazard]:
    """CUDA converts between `uint3` and `dim3`."""
    for value, to in _conversions(file, _UINT3) if file.has(_DIM3) or file.code.chevrons else ():
        kinds = (type_of(value), to)
        is_built_in = value.words[-1] in file.rules.words["built_in_indices"]
        is_plain = not any(kind.is_pointer or kind.declaration for kind in kinds)
        if {kind.name for kind in kinds} == _UINT3 | _DIM3 and is_plain and not is_built_in:
            yield Hazard("extent-conversion", value, f"{kinds[0].name} to {to.name}")


def _conversions(file: CppFile, types: frozenset[str]) -> Iterator[tuple[Node, Type]]:
    """The values that go into or come out of the variables of some types, each with the type that it gets."""
    names = variables_of(file, types)
    positions = (at for at in file.find_any(names) if _may_be_converted(file, at)) if names else ()
    for node in filter(None, map(file.node_at, positions)):
        while isinstance(node.parent, Subscript | Call) and node.parent.parts[0] is node:
            node = node.parent
        user = node.parent
        if isinstance(node, Decl):
            value = initial_value(node) if isinstance(node, VarDecl) and not node.bounds else None
            yield from [(value, receiving_type(value))] if value else []
        elif isinstance(user, Chevrons):
            yield from [(node, Type("dim3"))] if node in user.configuration[:2] else []
        elif not isinstance(user, Binary):
            yield node, receiving_type(node)
        elif user.sign in ("=", "==", "!="):
            value = user.left if user.sign != "=" and node is user.right else user.right
            yield value, type_of(user.other(value))


def _may_be_converted(file: CppFile, at: int) -> bool:
    """By its tokens, a variable is neither just declared nor passed to a library."""
    text = file.text
    if text[at + 1] in ("=", "==", "!="):
        return text[at + 2] != "0"
    if text[at + 1] not in (";", ",", ")", "[", "(", "{", ">>") or text[at] in BUILT_IN_TYPES:
        return False
    if text[at - 1] == "&" or (text[at - 1].isidentifier() and text[at - 1] != "return"):
        return text[at + 1] in ("(", "{")
    called = callee_around(file, at)
    return called not in file.rules.names and called not in _handle_calls(file.program)


def _is_null(value: Node) -> bool:
    return meanings(value)[0].spelling.rstrip("uUlL") in ("0", "0x0")


def _is_forced(value: Node, to: Type) -> bool:
    """Any cast but `static_cast` turns a pointer into an integer as wide, and back."""
    user = value.parent
    return (
        isinstance(user, Cast | Call) and type_of(user) == to and _is_a_cast(user) and to.bits in (None, 64)
    )


def _is_a_cast(node: Cast | Call) -> bool:
    return node.words[0] != "static_cast" and (
        isinstance(node, Cast) or is_type(node.callee) or not callees(node)
    )


@check("state-field")
def state_fields(file: CppFile) -> Iterator[Hazard]:
    states = state_types(file.program)
    if file.sees(states):
        for selector in (".", "->"):
            for member in file.nodes(file.rules.words["state_fields"], after=selector):
                owner = type_of(member.owner) if isinstance(member, Member) else None
                if owner and owner.name in states and not owner.declaration:
                    yield Hazard("state-field", member, owner.name)
