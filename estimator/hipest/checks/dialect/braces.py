"""Lists in braces: narrowing, which is a warning for nvcc and an error for clang, and lists for vectors."""

import re
from collections.abc import Iterable, Iterator

from hipest.checks.check import Hazard, check, gpu_names, is_gpu_source, written_name
from hipest.cpp.macros import branch_of, brought_in, meanings, position
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.flow import receiving_type
from hipest.cpp.semantics.meaning import declared_type, named_type, type_of
from hipest.cpp.semantics.type import UNKNOWN, Type
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import aliases_of, declared_with, is_parameter, variable_of, varies
from hipest.cpp.syntax.nodes import (
    Binary,
    Call,
    ClassDecl,
    FunctionDecl,
    Identifier,
    InitList,
    Member,
    Node,
    Unparsed,
    VarDecl,
    remembered,
)


@check("narrowing-braces")
def narrowing_braces(file: CppFile) -> Iterator[Hazard]:
    """One site for each list, at its first value that narrows."""
    extents, is_for_gpu = file.rules.words["extent_types"], is_gpu_source(file)
    if not is_for_gpu and not file.has(extents):
        return
    expanded = brought_in(file, frozenset("{"), gpu_names(file.program, _macros_with_lists))
    for braces in _outer_lists([*file.braced_lists(), *expanded]):
        target = _list_type(braces)
        item = next(_narrowed(braces, target), None) if is_for_gpu or target.name in extents else None
        if item and not _is_narrowing_allowed(file, position(item)):
            yield Hazard("narrowing-braces", item, written_name(target))


def _is_narrowing_allowed(file: CppFile, at: int) -> bool:
    allowed = [False]
    for action in (action for place, action in file.code.diagnostics if place.line < file.place(at).line):
        if action in ("push", "pop"):
            allowed = [*allowed, allowed[-1]] if action == "push" else allowed[:-1] or [False]
        elif re.search(r'"-W(c\+\+11-)?narrowing"', action):
            allowed[-1] = not action.startswith("error")
    return allowed[-1]


@check("raw-half-number")
def raw_half_numbers(file: CppFile) -> Iterator[Hazard]:
    raw = file.rules.words["raw_halves"]
    for braces in file.braced_lists() if file.has(raw) else ():
        outer = braces.parent
        target = _list_type(braces) or (
            _list_type(outer).pointee() if isinstance(outer, InitList) else UNKNOWN
        )
        if target.name in raw and not target.is_pointer and not target.declaration:
            bits = (each for each in braces.items if each.words[0] != "." and type_of(each).is_integer)
            yield from (Hazard("raw-half-number", each, target.name) for each in bits if value_of(each) != 0)


def _outer_lists(nodes: Iterable[Node]) -> Iterator[InitList]:
    lists = (each for each in nodes if isinstance(each, InitList) and each.has_braces and each.items)
    return (each for each in lists if not isinstance(each.parent, InitList))


def _macros_with_lists(file: CppFile) -> set[str]:
    return {
        each.name for each in file.parsed_macros if "{" in each.replacement and any(_outer_lists(each.walk()))
    }


@remembered(UNKNOWN)
def _list_type(braces: InitList) -> Type:
    if isinstance(braces.parent, FunctionDecl):  # a constructor's initialiser
        return type_of(braces.written) if braces.written else UNKNOWN
    if braces.written:
        return named_type(braces.written)
    return declared_type(braces.parent) if isinstance(braces.parent, VarDecl) else receiving_type(braces)


def _narrowed(braces: InitList, target: Type) -> Iterator[Node]:
    for item, kind in _paired(braces.items, target, braces):
        if isinstance(item, InitList):
            yield from _narrowed(item, _list_type(item) if item.written else kind)
        elif _narrows(item, kind):
            yield item


def _paired(items: list[Node], target: Type, near: Node) -> Iterator[tuple[Node, Type]]:
    """Each item with the type that it initialises, as far as that is sure."""
    if element := _element(target, near):
        while element.bounds and not isinstance(items[0] if items else None, InitList):
            element = element.pointee()
        yield from ((item, element) for item in items)
    elif target.declaration and not target.is_pointer:
        for item, part in zip(items, _parts_of(target.declaration, len(items)), strict=False):
            kind = declared_type(part) if not isinstance(part.value, Unparsed) else UNKNOWN
            is_flattened = (
                not isinstance(item, InitList) and not kind.bits and type_of(item).name != kind.name
            )
            if is_flattened or item.words[0] == "." or (isinstance(item, Binary) and item.sign == "="):
                return
            yield item, kind


def _element(target: Type, near: Node) -> Type:
    """The type of all items, for a number, an array, a container or one of the toolkit's structs."""
    if target.is_pointer or target.bits:
        return target.pointee() if target.bounds else target
    if target.name in near.rules.words["listed_containers"] and target.arguments:
        return named_type(target.arguments[0])
    return (
        UNKNOWN if target.declaration else Type(near.rules.data.syntax.results.get(f"{target.name}{{}}", ""))
    )


def _parts_of(declared: ClassDecl, count: int) -> list[VarDecl]:
    """An aggregate's fields, or the parameters of the only constructor that takes so many."""
    if declared.body is None or declared.bases:
        return []
    groups, fields = declared.groups(), declared.fields()
    members = [member for group in groups for member in group.declared]
    if constructors := [m for m in members if isinstance(m, FunctionDecl) and m.name == declared.name]:
        if any(
            "initializer_list" in parameter.words for each in constructors for parameter in each.parameters
        ):
            return []  # braces prefer that one
        fitting = [each for each in constructors if len(each.parameters) >= count]
        return fitting[0].parameters if len(fitting) == 1 else []
    is_regular = len(groups) == sum(not _declares_nothing(each) for each in declared.body.children())
    is_flat = all(group.declared or not (group.written and group.written.defined) for group in groups)
    is_in_one_branch = len(set(map(branch_of, fields))) == 1
    return fields if is_regular and is_flat and is_in_one_branch else []


def _declares_nothing(member: Node) -> bool:
    """A label such as `public:`, or an assertion. What else is no declaration may be a macro for fields."""
    return member.words[-1:] == [":"] or (isinstance(member, Call) and member.name == "static_assert")


def _narrows(item: Node, to: Type) -> bool:
    source = type_of(item) if to.bits else UNKNOWN
    if not source.bits or not to.bits:
        return False
    if source.is_floating:
        return to.is_integer or (to.bits < source.bits and _varies(item))
    if not item.rules.words["maths_on_any_number"].isdisjoint(item.words):
        return False  # their result for an integer is a double, not the argument's type
    if to.is_integer and _holds_all(to, source):
        return False
    value = value_of(item)
    return _varies(item) or (to.is_integer and value is not None and to.wrapped(value) != value)


def _holds_all(to: Type, source: Type) -> bool:
    if "bool" in (source.name, to.name):
        return source.name == "bool"
    wide, narrow = to.bits or 0, source.bits or 0
    return wide >= narrow if to.is_signed == source.is_signed else to.is_signed and wide > narrow


def _varies(item: Node) -> bool:
    """A field is constant if its object is."""
    names = [each for each in item.walk() if isinstance(each, Identifier)]
    if any(name.name in item.rules.words["built_in_indices"] for name in names):
        return True
    has_fields = any(isinstance(each, Member) for each in item.walk())
    constants = (variable for variable in map(variable_of, names) if variable and variable.says("constexpr"))
    return varies(item) and not (has_fields and any(constants))


@once
def _vector_types(program: Program) -> frozenset[str]:
    """With the project's aliases and macros for them."""
    words = program.rules.words
    parts = (f"{part}{length}" for part in words["vector_parts"] for length in range(1, 5))
    found = frozenset(parts) | program.with_hip_names(words["complex_types"])
    holders = map(program.file, program.holders(found))
    definitions = (each for file in holders for each in file.unit.facts.definitions)
    macros = {
        each.name for each in definitions if each.value and len(each.value) == 1 and each.value[0] in found
    }
    return found | aliases_of(program, found) | macros


@check("short-vector-list", "vector-broadcast")
def vector_lists(file: CppFile) -> Iterator[Hazard]:
    """CUDA's vectors are plain structs. HIP's are classes with constructors."""
    if not file.sees(_vector_types(file.program)):
        return
    if not is_gpu_source(file) and not file.has(_names_near_vectors(file.program)):
        return
    for braces in _outer_lists(file.braced_lists()):
        target = _list_type(braces)
        if _length(target, file) and len(braces.items) == 1 and _is_direct(braces):
            if _length(target, file) > 1 and _is_spread(braces.items[0]):
                yield Hazard("vector-broadcast", braces, written_name(target))
        elif vector := next(_unfilled(braces, target), None):
            yield Hazard("short-vector-list", braces, written_name(vector))


@once
def _names_near_vectors(program: Program) -> frozenset[str]:
    """The vector types, the globals that have one, and the classes with such a field."""
    types = _vector_types(program)
    files = map(program.file, program.holders(types))
    declared = (each for file in files for each in declared_with(file, types, outer=True))
    variables = (each for each in declared if isinstance(each, VarDecl) and not is_parameter(each))
    names = frozenset((variable.enclosing(ClassDecl) or variable).name for variable in variables)
    return types | names | aliases_of(program, names)


def _length(kind: Type, file: CppFile) -> int:
    """0 for anything but one of the toolkit's vectors."""
    if kind.is_pointer or kind.declaration or kind.name not in _vector_types(file.program):
        return 0
    is_complex = kind.name in file.program.with_hip_names(file.rules.words["complex_types"])
    return 2 if is_complex else int(kind.name[-1]) if kind.name[-1].isdigit() else 0


def _is_direct(braces: InitList) -> bool:
    """Without `=`, braces may call an explicit constructor."""
    return braces.written is not None or (isinstance(braces.parent, VarDecl) and braces.parent.is_direct)


def _is_spread(item: Node) -> bool:
    """Zero gives the same vector either way."""
    return bool(type_of(item).bits and meanings(item)[0].spelling.rstrip("fFuUlL").strip("0."))


def _unfilled(braces: InitList, target: Type) -> Iterator[Type]:
    """The vectors that a list gives too few numbers, or numbers without braces of their own."""
    file, items = file_of(braces), braces.items
    if length := _length(target, file):
        is_short = 1 < len(items) < length or (len(items) == 1 and type_of(items[0]).bits)
        if is_short and items[0].words[0] != "." and "..." not in braces.words:
            yield target
        return
    for item, kind in zip(items, _parts(target, len(items)), strict=False):
        if isinstance(item, InitList):
            if not item.written:
                yield from _unfilled(item, kind)
        elif not kind.bits and type_of(item).name != kind.name:
            element = Type(kind.name, kind.pointers, aliases=kind.aliases, declaration=kind.declaration)
            if _length(element, file) and type_of(item).bits:
                yield element
            return


def _parts(target: Type, count: int) -> list[Type]:
    if target.bounds:
        return [target.pointee()] * count
    parts = _parts_of(target.declaration, count) if target.declaration and not target.pointers else []
    return [declared_type(part) for part in parts if not isinstance(part.parent, FunctionDecl)]
