"""The declarations of one function, found by their tokens so that few need parsing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hipest.checks.cpp.check import once
from hipest.checks.cpp.sources import gpu_files
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.semantics.types import declared_type
from hipest.cpp.syntax.keywords import is_attribute
from hipest.cpp.syntax.nodes import Decl, FunctionDecl, VarDecl
from hipest.cpp.syntax.parse import parse_block
from hipest.model.project import State

_AFTER_PARAMETERS = frozenset([";", "const", "noexcept", "override", "final", "="])
_BEFORE_DECLARATION = frozenset(";{}")
_AFTER_VARIABLE = frozenset(";{}=")
_LONGEST_OPERATOR = 5
_LONGEST_HEAD = 200


class Head(NamedTuple):
    """A function's name where it is declared."""

    unit: int
    at: int
    attributes: frozenset[str]
    """The host and device attributes before it, and the macros that stand for such."""
    commas: int
    """Between its parameters."""

    def function(self, program: Program) -> FunctionDecl | None:
        """One in a macro is parsed as it would be outside functions."""
        file = program.file(self.unit)
        macro = file.macro_at(self.at) if self.at >= file.code.code_end else None
        around = parse_block(file, macro.body_at, macro.stop, "namespace") if macro else file
        node = around.node_at(self.at)
        return node if isinstance(node, FunctionDecl) else None


@once
def attribute_words(program: Program) -> frozenset[str]:
    words = program.rules.words["device_qualifiers"] | program.rules.words["host_qualifiers"]
    return words | program.macros_using(words)


def head_at(file: CppFile, at: int) -> Head:
    """Attributes may stand before an `#if` that holds a declaration of its own."""
    text, words, found = file.text, attribute_words(file.program), set[str]()
    for before in range(at - 1, max(at - _LONGEST_HEAD, 0), -1):
        if text[before] in words:
            found.add(text[before])
        elif text[before] in _BEFORE_DECLARATION and (file.branch(before) <= file.branch(at) or found):
            break
    return Head(file.unit.number, at, frozenset(found), _commas(file, at))


def _commas(file: CppFile, name: int) -> int:
    opening = name + 1 + (file.text[name] == "operator")
    while file.text[opening] not in ("(", ";"):
        opening += 1
    at, close, count = opening + 1, file.skip(opening) - 1, 0
    while at < close:
        count += file.text[at] == ","
        at = max(file.skip(at), file.after_template(at))
    return count


@once
def device_functions(program: Program) -> frozenset[str]:
    """The names that some declaration gives an attribute. All operators are found as `operator`."""
    words, found = attribute_words(program), set[str]()
    for file in gpu_files(program, *words):
        text = file.text
        for at in file.find_any(words):
            while text[at] not in _AFTER_VARIABLE and text[at] != "operator":
                if text[at + 1] == "(" and text[at] not in words and not is_attribute(text[at]):
                    break
                at = file.skip(at)
            found.add(text[at])
    return frozenset(filter(str.isidentifier, found))


@once
def prototypes(program: Program) -> dict[str, list[Head]]:
    """Of those functions, by name."""
    found, names = defaultdict(list), device_functions(program)
    for file in gpu_files(program, *names):
        for at in file.find_any(names):
            if at < file.code.code_end and file.body_number(at) < 0 and _is_a_prototype(file, at):
                found[file.text[at]].append(head_at(file, at))
    return dict(found)


def _is_a_prototype(file: CppFile, at: int) -> bool:
    text, opening = file.text, at + 1
    if text[at] == "operator" and "(" in (rest := text[at + 2 : at + _LONGEST_OPERATOR]):
        opening = at + 2 + rest.index("(")
    return text[opening] == "(" and text[file.skip(opening)] in _AFTER_PARAMETERS


def definition_names(file: CppFile) -> Iterator[int]:
    """Of the functions that have a prototype somewhere."""
    known = prototypes(file.program)
    for function, first, stop in zip(file.unit.facts.functions, file.heads, file.closes, strict=True):
        name = "operator" if "operator" in function.name else function.name.rpartition("::")[2].lstrip("~")
        if name in known and first < file.code.code_end:
            text = file.text
            found = (
                at
                for at in range(first, stop)
                if text[at] == name and (name == "operator" or text[at + 1] == "(")
            )
            yield from filter(None, [next(found, None)])


def compile_together(one: Decl, other: Decl) -> bool:
    """Two undecided branches of one file may exclude each other."""
    file = other.file
    if not file.is_same(one.file):
        visible = file.program.project.possible.sometimes[one.file.unit.number]
        return file.unit.number in visible and file.is_live(other.at)
    branches = {file.branch(one.at), file.branch(other.at)}
    is_undecided = len(branches) == 2 and all(file.unit.state(each) == State.MAYBE for each in branches)
    return file.is_live(other.at) and not is_undecided


def signature(function: FunctionDecl, renames: Mapping[str, str] = {}) -> tuple[object, ...]:
    """What tells it from its overloads, after some types are renamed."""
    parameters = (_parameter_type(parameter, renames) for parameter in function.parameters)
    return (function.name, "const" in function.trailing[:1], *parameters)


def _parameter_type(parameter: VarDecl, renames: Mapping[str, str]) -> tuple[object, ...]:
    kind, written = declared_type(parameter).decayed(), parameter.written
    spelt = written.name.name if written and written.name and not kind.parameter else ""
    is_const = (kind.is_pointer or parameter.is_reference) and parameter.says("const")
    arguments = [argument.spelling for argument in kind.arguments]
    return (
        renames.get(kind.name, kind.name) or spelt,
        *arguments,
        kind.pointers,
        parameter.is_reference,
        is_const,
    )
