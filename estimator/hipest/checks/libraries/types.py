"""Library types that differ after renaming: handles that stop being integers, closed states, and pairs."""

from collections.abc import Iterator

from hipest.checks.check import Hazard, check, one_for_each_statement, written_name
from hipest.checks.dialect.initialisers import state_types
from hipest.cpp.macros import meanings
from hipest.cpp.program import CppFile, Program, once
from hipest.cpp.semantics.flow import receiving_type
from hipest.cpp.semantics.meaning import callees, is_type, type_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.variables import initial_value, names_of_type
from hipest.cpp.syntax.nodes import Binary, Call, Cast, Chevrons, Decl, Node, Subscript, Unary, VarDecl

_HANDLES = ("texture", "surface", "address", "plan")


@once
def _handle_kinds(program: Program) -> dict[str, str]:
    words = program.rules.words
    return {name: kind for kind in _HANDLES for name in program.with_hip_names(words[f"{kind}_handles"])}


@once
def _handle_types(program: Program) -> frozenset[str]:
    return frozenset(_handle_kinds(program))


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
    for value, to in _conversions(file, _handle_types(file.program)):
        source = type_of(value)
        kinds = {_kind(source, file), _kind(to, file)}
        if len(kinds - {None}) == 2 and not _is_null(value) and not _is_forced(value, to):
            yield Hazard("handle-conversion", value, f"{written_name(source)} to {written_name(to)}")


@check("handle-conversion")
def handle_arguments(file: CppFile) -> Iterator[Hazard]:
    """A surface call may start with the value, so there an integer proves nothing."""
    wanted, patterns = _handle_calls(file.program), file.rules.patterns
    for call in file.calls(frozenset(wanted)):
        has_value = bool(patterns["value_before_handle"].match(call.name))
        for argument in call.arguments[: 1 + has_value]:
            given = type_of(argument)
            kind = _kind(given, file, pointers=1 if patterns["handle_maker"].search(call.name) else 0)
            is_handle = kind in _HANDLES or (kind == "integer" and not has_value and not _is_null(argument))
            if is_handle and kind != wanted[call.name]:
                yield Hazard(
                    "handle-conversion", argument, f"{written_name(given)} to a {wanted[call.name]} handle"
                )


@check("extent-conversion")
@one_for_each_statement
def extent_conversions(file: CppFile) -> Iterator[Hazard]:
    """CUDA converts between `uint3` and `dim3`."""
    indices, extents = file.rules.words["index_types"], file.rules.words["extent_types"]
    if not (file.has(extents) or file.code.chevrons):
        return
    for value, to in _conversions(file, indices):
        kinds = (type_of(value), to)
        is_built_in = value.words[-1] in file.rules.words["built_in_indices"]
        is_plain = not any(kind.is_pointer or kind.declaration for kind in kinds)
        if {kind.name for kind in kinds} == indices | extents and is_plain and not is_built_in:
            yield Hazard("extent-conversion", value, f"{kinds[0].name} to {to.name}")


def _conversions(file: CppFile, types: frozenset[str]) -> Iterator[tuple[Node, Type]]:
    """The values that go into or come out of the variables of some types, each with the type that it gets."""
    for node in file.nodes(names_of_type(file, types)):
        while isinstance(node.parent, Subscript | Call) and node.parent.parts[0] is node:
            node = node.parent
        user = node.parent
        if isinstance(node, Decl):
            value = initial_value(node) if isinstance(node, VarDecl) and not node.bounds else None
            if value:
                yield value, receiving_type(value)
        elif isinstance(user, Chevrons):
            if node in user.configuration[:2]:
                yield from ((node, Type(extent)) for extent in file.rules.words["extent_types"])
        elif node.call and (
            node.call.name in file.rules.names or node.call.name in _handle_calls(file.program)
        ):
            continue  # `handle_arguments` judges those
        elif not isinstance(user, Binary):
            yield node, receiving_type(node)
        elif user.sign in ("=", "==", "!="):
            value = user.left if user.sign != "=" and node is user.right else user.right
            yield value, type_of(user.other(value))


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
        for member in file.members(file.rules.words["state_fields"]):
            owner = type_of(member.owner)
            if owner.name in states and not owner.declaration:
                yield Hazard("state-field", member, owner.name)


@check("pair-comparison")
def pair_comparisons(file: CppFile) -> Iterator[Hazard]:
    words = file.rules.words
    for pair in ("half", "bf16"):
        types = file.program.with_hip_names(words[f"{pair}_pairs"])
        for test in dict.fromkeys(map(_operation_on, file.nodes(names_of_type(file, types)))):
            if isinstance(test, Binary) and test.sign in words[f"wrong_{pair}_comparisons"]:
                kinds = list(filter(None, map(type_of, test.parts)))
                if kinds and all(_is_pair(kind, types) for kind in kinds):
                    yield Hazard("pair-comparison", test, f"{test.sign} on {written_name(kinds[0])}")


def _operation_on(name: Node) -> Node | None:
    """The expression around a name, or around the element or result that it gives."""
    while isinstance(name.parent, Subscript | Call | Unary) and name.parent.parts[0] is name:
        name = name.parent
    return name.parent


def _is_pair(kind: Type, types: frozenset[str]) -> bool:
    return kind.name in types and not kind.is_pointer and not kind.declaration
