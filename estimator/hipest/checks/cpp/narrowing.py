"""Narrowing inside braces, which is a warning for nvcc and an error for clang."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.sources import brought_in, gpu_files, is_gpu_source, written_name
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.semantics.flow import receiving_type
from hipest.cpp.semantics.type import UNKNOWN, Type
from hipest.cpp.semantics.types import declared_type, named_type, type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import variable_of, varies
from hipest.cpp.syntax.keywords import CLASS_KEYS
from hipest.cpp.syntax.nodes import (
    Binary,
    ClassDecl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    InitList,
    Member,
    Node,
    Unparsed,
    VarDecl,
)

_BEFORE_OTHER_BRACES = frozenset([*";{}):", "else", "do", "const", "try", "noexcept", "override"])
_LONGEST_LIST = 4000
_HEAD = 10
_FLOATING = re.compile(r"\b(?:float|double)")
_UNSIGNED = re.compile(r"\b(?:unsigned|u_?int|size_t)")
_DIM3 = frozenset(["dim3"])


@check("narrowing-braces")
def narrowing_braces(file: CppFile) -> Iterator[Hazard]:
    """One site for each list, at its first value that narrows."""
    if not is_gpu_source(file) and not file.has(_DIM3):
        return
    written = map(file.node_at, _list_openings(file))
    for braces in (*written, *brought_in(file, frozenset("{"), _macros_with_lists(file.program))):
        if isinstance(braces, InitList) and not isinstance(braces.parent, InitList):
            target = list_type(braces)
            if (is_gpu_source(file) or target.name in _DIM3) and (
                item := next(_narrowed(braces, target), None)
            ):
                yield Hazard("narrowing-braces", item, written_name(target))


@once
def _macros_with_lists(program: Program) -> frozenset[str]:
    files = (file for file in gpu_files(program, "{") if file.code.macros)
    macros = (file.macro_at(at) for file in files for at in _list_openings(file, file.code.code_end))
    return frozenset(macro.name for macro in macros if macro)


def _list_openings(file: CppFile, first: int = 0) -> Iterator[int]:
    """Of the outermost lists. Tables of constants that plainly fit are left out, to spare the parser."""
    openings, close = file.find("{"), 0
    for at in openings[bisect_left(openings, first) :]:
        text = file.text
        if at > close and text[at - 1] not in _BEFORE_OTHER_BRACES and 1 < file.skip(at) - at < _LONGEST_LIST:
            inside, head = set(text[at + 1 : file.skip(at) - 1]), text[max(at - _HEAD, 0) : at]
            if ";" not in inside and (head[-1] == "=" or CLASS_KEYS.isdisjoint(head[-3:])):
                close = file.skip(at) - 1
                yield from [] if _plainly_fit(inside, " ".join(head).rpartition(";")[2]) else [at]


def _plainly_fit(tokens: set[str], head: str) -> bool:
    numbers = {token for token in tokens - set(",{}") if token[-1] not in "'\""}
    if all(len(token) < 3 and token.isdigit() for token in numbers):
        return True
    if _FLOATING.search(head):
        return all(token[0] in "0123456789.-" for token in numbers)
    return bool(_UNSIGNED.search(head)) and all(token[0].isdigit() and "." not in token for token in numbers)


def list_type(braces: InitList) -> Type:
    if isinstance(braces.parent, FunctionDecl):  # a constructor's initialiser
        return type_of(braces.written) if braces.written else UNKNOWN
    if braces.written:
        return named_type(braces.written)
    return declared_type(braces.parent) if isinstance(braces.parent, VarDecl) else receiving_type(braces)


def _narrowed(braces: InitList, target: Type) -> Iterator[Node]:
    for item, kind in _paired(braces.items, target, braces):
        if isinstance(item, InitList):
            yield from _narrowed(item, list_type(item) if item.written else kind)
        elif _narrows(item, kind):
            yield item


def _paired(items: list[Node], target: Type, near: Node) -> Iterator[tuple[Node, Type]]:
    """Each item with the type that it initialises, as far as that is sure."""
    if element := _element(target, near):
        while element.bounds and not isinstance(items[0] if items else None, InitList):
            element = element.pointee()
        yield from ((item, element) for item in items)
    elif target.declaration and not target.is_pointer:
        for item, part in zip(items, parts_of(target.declaration, len(items)), strict=False):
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
    if target.name in near.file.rules.words["listed_containers"] and target.arguments:
        return named_type(target.arguments[0])
    return (
        UNKNOWN
        if target.declaration
        else Type(near.file.rules.data.syntax.results.get(f"{target.name}{{}}", ""))
    )


def parts_of(declared: ClassDecl, count: int) -> list[VarDecl]:
    """An aggregate's fields, or the parameters of the only constructor that takes so many."""
    if declared.body is None or declared.bases:
        return []
    groups = [each for each in declared.body.children() if isinstance(each, DeclGroup)]
    members = [member for group in groups for member in group.declared]
    if constructors := [m for m in members if isinstance(m, FunctionDecl) and m.name == declared.name]:
        fitting = [each for each in constructors if len(each.parameters) >= count]
        return fitting[0].parameters if len(fitting) == 1 else []
    is_regular = len(groups) == sum(each.words[-1:] != [":"] for each in declared.body.children())
    is_flat = all(group.declared or not (group.written and group.written.defined) for group in groups)
    fields = [m for m in members if isinstance(m, VarDecl) and not m.says("static")]
    is_in_one_branch = len({field.file.branch(field.at) for field in fields}) == 1
    return fields if is_regular and is_flat and is_in_one_branch else []


def _narrows(item: Node, to: Type) -> bool:
    source = type_of(item)
    if not source.bits or not to.bits:
        return False
    if source.is_floating:
        return to.is_integer or (to.bits < source.bits and _varies(item))
    if not item.file.rules.words["maths_on_any_number"].isdisjoint(item.words):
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
    if any(name.name in item.file.rules.words["built_in_indices"] for name in names):
        return True
    has_fields = any(isinstance(each, Member) for each in item.walk())
    constants = (variable for variable in map(variable_of, names) if variable and variable.says("constexpr"))
    return varies(item) and not (has_fields and any(constants))
