"""Constants of 32 whose names say that they are the warp size, wherever they are used."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.threads import WARP
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.semantics.variables import changes, is_local, is_parameter, uses
from hipest.cpp.syntax.nodes import Decl, VarDecl
from hipest.util.expression import integer


@check("possible-warp-size-constant")
def named_warp_sizes(file: CppFile) -> Iterator[Hazard]:
    """Where `warp-size-constant` holds too, the two are one site."""
    program = file.program
    names = program.matching("warp_constant")
    for name in sorted(file.among(names)) if file.has(names) else ():
        if name not in _widths(program):
            yield from (
                Hazard("possible-warp-size-constant", each, name) for each in _used_constants(file, name)
            )


def _used_constants(file: CppFile, name: str) -> Iterator[Decl]:
    is_used_elsewhere = len(file.program.words[name]) > 1
    for macro in file.macros(name):
        if _is_32(macro.replacement) and (is_used_elsewhere or file.find(name)):
            yield macro
    for at in (*file.find(name, "="), *file.find(name, "{")):
        variable = file.node_at(at) if _is_32(file.text[at + 2 : at + 3]) else None
        if isinstance(variable, VarDecl) and variable.value and _is_32(variable.value.words):
            is_used = any(uses(variable)) or (is_used_elsewhere and not is_local(variable))
            yield from [variable] if is_used and not is_parameter(variable) and not changes(variable) else []


def _is_32(words: list[str]) -> bool:
    return [integer(word) for word in words if word not in "(){}"] == [WARP]


@once
def _widths(program: Program) -> set[str]:
    """The names that are given to a shuffle, a tile or a class of CUB's as its width."""
    words, found = program.rules.words, set[str]()
    takers = words["shuffles"] | words["tiles"] | words["warp_classes"]
    holders = program.holders(takers) & program.holders(program.matching("warp_constant"))
    for file in map(program.file, holders):
        for at in file.find_any(takers):
            end = file.skip(at + 1) if file.text[at + 1] == "(" else file.after_template(at + 1)
            found.update([file.text[end - 2]] if file.text[end - 3] in (",", "<") else [])
    return found
