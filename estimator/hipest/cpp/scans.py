"""Searches of a file's tokens for declarations of one form, which spare the parser most of the file."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING

from hipest.cpp.syntax.keywords import BUILT_IN_TYPES, NOT_A_TYPE
from hipest.cpp.syntax.nodes import DeclGroup, TypedefDecl, VarDecl
from hipest.model.facts import Space

if TYPE_CHECKING:
    from hipest.cpp.file import CppFile

_LONGEST_ALIAS_HEAD = 6
_SHORT_TEMPLATE = 6
_SMALL_DIGITS = 3


def says_global(file: CppFile, function: int) -> bool:
    found = file.find("__global__")
    after = bisect_left(found, file.heads[function])
    return after < len(found) and found[after] < file.closes[function]


def _is_shared(file: CppFile, at: int) -> bool:
    """Outside functions, and no parameter of a prototype."""
    return (
        file.body_number(at) < 0
        and file.text[at - 1] not in ("(", ",")
        and file.text[at + 2] not in (")", "(")
    )


def variables_after(file: CppFile, types: frozenset[str], *, local: bool = True) -> set[str]:
    """The names that follow one of these types, or an alias of one, as a declaration's would."""
    found = set[str]()
    for at in file.find_any(types | file.program.aliases_of(types)):
        while (local or _is_shared(file, at)) and file.text[at + 1].isidentifier():
            found.add(file.text[at + 1])
            at += 2
            if file.text[at] != ",":
                break
    return found


def variables_of(file: CppFile, types: frozenset[str]) -> set[str]:
    """The names in a file that may be variables of these types: its own, and those of the files it sees."""
    if not file.sees(types):
        return set()
    shared, visible = (
        file.program.shared_variables(types),
        file.program.project.possible.sometimes[file.unit.number],
    )
    seen = {name for name in shared.keys() & file.words.keys() if shared[name].intersect(visible)}
    return seen | variables_after(file, types)


def aliases_in(file: CppFile, types: frozenset[str]) -> Iterator[str]:
    """The names that a `typedef` or `using` outside functions gives to one of these types."""
    keywords = [at for at in sorted(file.find("typedef") + file.find("using")) if file.body_number(at) < 0]
    for at in file.find_any(types) if keywords else ():
        before = bisect_left(keywords, at) - 1
        is_near = before >= 0 and at - keywords[before] <= _LONGEST_ALIAS_HEAD
        if (
            is_near
            and {";", "{", "("}.isdisjoint(file.text[keywords[before] : at])
            and (name := file.node_at(at))
        ):
            group = name.enclosing(DeclGroup)
            yield from (
                each.name for each in (group.declared if group else ()) if isinstance(each, TypedefDecl)
            )


def local_arrays(file: CppFile, spaces: Container[Space | None]) -> Iterator[VarDecl]:
    """Those in functions of some spaces, but for shared ones and ones that are plainly small."""
    for number, function in enumerate(file.unit.facts.functions if file.unit.facts.has_gpu_code else ()):
        brackets = (
            file.positions({"["}, file.heads[number], file.closes[number]) if function.space in spaces else ()
        )
        for at in brackets:
            kind, name, _, bound, close, after = file.text[at - 2 : at + 4]
            if kind.isidentifier() and name.isidentifier() and kind not in NOT_A_TYPE:
                is_small = bound.isdigit() and len(bound) <= _SMALL_DIGITS and close == "]" and after != "["
                if not (is_small or bound == "]" or "__shared__" in file.text[at - 4 : at]):
                    yield from (node for node in [file.node_at(at - 1)] if isinstance(node, VarDecl))


def pastings(file: CppFile) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each run of `a ## b ## c` in a macro: its first token, its pieces, and the macro's parameters."""
    for at in file.find_any(frozenset(["##"])):
        if file.text[at - 2] != "##" and (macro := file.macro_at(at)):
            stop = at
            while file.text[stop] == "##":
                stop += 2
            yield at - 1, file.text[at - 1 : stop : 2], [each.name for each in macro.parameters or ()]


def may_join_vectors(file: CppFile, sign: int, vector: str) -> bool:
    """False where an operand of the operator is plainly a number, a type or one part of a vector."""
    dot, left, _, right, then = file.text[sign - 2 : sign + 3]
    is_part = dot == "." and left in ("x", "y", "z", "w")
    takes_part = then == "." and file.text[sign + 3] in ("x", "y", "z", "w")
    return not (
        is_part
        or takes_part
        or left[0].isdigit()
        or right[0].isdigit()
        or right == ")"
        or left in BUILT_IN_TYPES
        or left in ("operator", vector)
    )


def callee_around(file: CppFile, at: int) -> str:
    """The word before the parentheses that a token stands in, and before any template arguments."""
    text = file.text
    while text[at] not in ("(", ";", "{", "}"):
        at = min(file.partner[at], at) - 1
    if text[at] != "(":
        return ""
    near = text[max(at - _SHORT_TEMPLATE, 0) : at]
    return (
        near[near.index("<") - 1]
        if near[-1] == ">" and near[1:].count("<") == near.count("<") == 1
        else near[-1]
    )
