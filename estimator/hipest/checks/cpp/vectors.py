"""CUDA's vectors and pairs are plain structs. HIP's are classes with constructors and operators."""

from collections.abc import Iterator
from functools import cache

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.narrowing import list_type, parts_of
from hipest.checks.cpp.sources import written_name
from hipest.cpp.file import CppFile
from hipest.cpp.macros import meanings
from hipest.cpp.program import Program
from hipest.cpp.scans import variables_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.types import declared_type, type_of
from hipest.cpp.syntax.keywords import NOT_A_TYPE
from hipest.cpp.syntax.nodes import Binary, FunctionDecl, InitList, Node, VarDecl

_LONGEST_LIST = 200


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
    return found | program.aliases_of(found) | macros


@check("short-vector-list", "vector-broadcast")
def vector_lists(file: CppFile) -> Iterator[Hazard]:
    types = _vector_types(file.program)
    for braces in map(file.node_at, _list_openings(file, types)) if file.sees(types) else ():
        if isinstance(braces, InitList):
            target = list_type(braces)
            if _length(target, file) and len(braces.items) == 1 and _is_direct(braces):
                if _length(target, file) > 1 and _is_spread(braces.items[0]):
                    yield Hazard("vector-broadcast", braces, written_name(target))
            elif vector := next(_unfilled(braces, target), None):
                yield Hazard("short-vector-list", braces, written_name(vector))


def _list_openings(file: CppFile, types: frozenset[str]) -> Iterator[int]:
    """By their tokens, the short lists that may fill a vector, or an array or struct that holds one."""
    named, text = file.find_any(types), file.text
    openings = {at + 1 for at in (*file.find("=", "{"), *file.find("return", "{"))}
    openings.update(at + step for at in named for step in (1, 2) if text[at + step] == "{")
    variables = cache(lambda: _variables(file, types))
    for at in (at for at in sorted(openings) if 2 < file.skip(at) - at < _LONGEST_LIST):
        name = at - 1 - (text[at - 1] == "=")
        while text[name] == "]":
            name = file.partner[name] - 1
        if text[name] == "return":
            number = file.body_number(at)
            is_possible = number >= 0 and any(file.heads[number] <= each < at for each in named)
        elif text[name] in types or text[name - 1] in types:
            is_possible = True
        elif text[name - 1].isidentifier() and text[name - 1] not in NOT_A_TYPE:
            is_possible = _is_near_vectors(file, text[name - 1])
        else:
            is_possible = text[name] in variables()
        yield from [at] if is_possible else []


def _is_near_vectors(file: CppFile, word: str) -> bool:
    """Whether a file that declares the word names a vector too."""
    program = file.program
    return program.declared[word].intersect(program.holders(_vector_types(program)))


def _length(kind: Type, file: CppFile) -> int:
    """0 for anything but one of the toolkit's vectors."""
    if kind.is_pointer or kind.declaration or kind.name not in _vector_types(file.program):
        return 0
    is_complex = kind.name in file.program.with_hip_names(file.rules.words["complex_types"])
    return 2 if is_complex else int(kind.name[-1]) if kind.name[-1].isdigit() else 0


def _is_direct(braces: InitList) -> bool:
    """Without `=`, braces may call an explicit constructor."""
    is_declared = isinstance(braces.parent, VarDecl) and braces.run.text[braces.first - 1] != "="
    return braces.written is not None or is_declared


def _is_spread(item: Node) -> bool:
    """Zero gives the same vector either way."""
    return bool(type_of(item).bits and meanings(item)[0].spelling.rstrip("fFuUlL").strip("0."))


def _unfilled(braces: InitList, target: Type) -> Iterator[Type]:
    """The vectors that a list gives too few numbers, or numbers without braces of their own."""
    file, items = braces.file, braces.items
    if length := _length(target, file):
        is_short = 1 < len(items) < length or (len(items) == 1 and type_of(items[0]).bits)
        yield from [target] if is_short and items[0].words[0] != "." and "..." not in braces.words else []
        return
    for item, kind in zip(items, _parts(target, len(items)), strict=False):
        if isinstance(item, InitList):
            yield from [] if item.written else _unfilled(item, kind)
        elif not kind.bits and type_of(item).name != kind.name:
            element = Type(kind.name, kind.pointers, aliases=kind.aliases, declaration=kind.declaration)
            yield from [element] if _length(element, file) and type_of(item).bits else []
            return


def _parts(target: Type, count: int) -> list[Type]:
    if target.bounds:
        return [target.pointee()] * count
    parts = parts_of(target.declaration, count) if target.declaration and not target.pointers else []
    return [declared_type(part) for part in parts if not isinstance(part.parent, FunctionDecl)]


@check("pair-comparison")
def pair_comparisons(file: CppFile) -> Iterator[Hazard]:
    words, with_hip_names = file.rules.words, file.program.with_hip_names
    for pair in ("half", "bf16"):
        types = with_hip_names(words[f"{pair}_pairs"])
        if not file.sees(types):
            continue
        names = _variables(file, types)
        for test in map(file.node_at, _beside(file, names, words[f"wrong_{pair}_comparisons"])):
            kinds = list(filter(None, map(type_of, test.parts))) if isinstance(test, Binary) else []
            if isinstance(test, Binary) and kinds and all(_is_pair(kind, types) for kind in kinds):
                yield Hazard("pair-comparison", test, f"{test.sign} on {written_name(kinds[0])}")


def _variables(file: CppFile, types: frozenset[str]) -> set[str]:
    """With the file's pointers and references to these types."""
    text, found = file.text, variables_of(file, types)
    for at in file.find_any(types | file.program.aliases_of(types)):
        if text[at + 1] in ("*", "&"):
            found.add(text[at + 2 + (text[at + 2] in ("__restrict__", "const"))])
    return found


def _beside(file: CppFile, names: set[str], signs: frozenset[str]) -> set[int]:
    """The operators next to these names, or after their subscripts."""
    text = file.text
    sides = ((at - 1, file.skip(at + 1) if text[at + 1] == "[" else at + 1) for at in file.find_any(names))
    return {at for both in sides for at in both if text[at] in signs}


def _is_pair(kind: Type, types: frozenset[str]) -> bool:
    return kind.name in types and not kind.is_pointer and not kind.declaration
