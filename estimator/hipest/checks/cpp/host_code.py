"""Which code runs on the host, and which calls mean a function of the toolkit's."""

from pyroaring import BitMap

from hipest.checks.cpp.check import once
from hipest.cpp.file import CppFile
from hipest.cpp.macros import position
from hipest.cpp.program import Program
from hipest.cpp.semantics.functions import callers, space_at, space_of, specifiers_of
from hipest.cpp.semantics.lookup import declarations, namespace_of, owner_of
from hipest.cpp.semantics.types import declared_type
from hipest.cpp.syntax.keywords import SPECIFIERS
from hipest.cpp.syntax.nodes import Call, FunctionDecl, Identifier, MacroDecl, NamespaceDecl, Node
from hipest.model.facts import Space
from hipest.model.project import State
from hipest.model.units import Units

NOT_DEVICE: tuple[Space | None, ...] = ("host", "both", "unknown", None)
_DEEPEST_CALL = 3


def side_of(node: Node) -> Space:
    """Like `space_at`, for initialisers too. An `#if` may keep code for both sides to one."""
    function = node.enclosing(FunctionDecl)
    space = space_at(node) or (space_of(function) if function else "host")
    if space == "host" and function and not is_plain(function):
        return "unknown"
    if (
        space == "both"
        and function
        and node.file.branch(position(node)) != node.file.branch(position(function))
    ):
        return "unknown"
    return space


def is_plain(function: FunctionDecl) -> bool:
    """Whether no macro that the project lacks stands before it, which might stand for an attribute."""
    words, written = specifiers_of(function), function.written
    is_typeless = function.name.lstrip("~") == getattr(owner_of(function), "name", None)
    if written and written.name and not is_typeless:
        words -= {written.name.name}
    return not any(map(str.isidentifier, words - SPECIFIERS - function.file.rules.words["known_attributes"]))


def runs_on_host(node: Node, depth: int = _DEEPEST_CALL) -> bool:
    """Code for both sides counts if the host is seen to call it."""
    side, function = side_of(node), node.enclosing(FunctionDecl)
    if side != "both" or function is None or not depth:
        return side == "host"
    if len(function.file.declared(function.name)) > 2 or function.name.startswith("operator"):
        return False  # a call does not tell which overload it means
    return any(runs_on_host(call, depth - 1) for call in callers(function))


def is_compiled_for_host(node: Node) -> bool:
    """Of code for both sides, clang checks only what it emits, and so no unused inline function."""
    function = node.enclosing(FunctionDecl)
    if side_of(node) == "both" and function and function.template is None:
        is_inline = not specifiers_of(function).isdisjoint(node.file.rules.words["inline_specifiers"])
        if (
            not is_inline
            and "" not in _namespaces(function)
            and (function.qualifier or not owner_of(function))
        ):
            return True
    return runs_on_host(node)


def _namespaces(function: FunctionDecl) -> list[str]:
    return [each.name for each in function.ancestors() if isinstance(each, NamespaceDecl)]


def is_toolkit_call(call: Call) -> bool:
    """The project's overloads for vectors or classes leave the toolkit's for numbers in force."""
    for own in declarations(call.callee):
        if not isinstance(own, MacroDecl) and not own.file.is_live(position(own)):
            continue
        if not isinstance(own, FunctionDecl) or own.template or owner_of(own) or namespace_of(own):
            return False
        kinds = [declared_type(parameter) for parameter in own.parameters]
        if all(kind.bits or not kind for kind in kinds):
            return False
    return True


def sees_std(name: Node) -> bool:
    """Whether a name may mean `std`'s. `::min` sees through `using std::min` only."""
    if not isinstance(name, Identifier):
        return False
    return is_opened(name.file, f"std::{name.name}") or (not name.is_global and is_opened(name.file, "std"))


def is_opened(file: CppFile, target: str) -> bool:
    """By a `using` anywhere in what is compiled with a file."""
    seen = file.program.project.possible.sometimes[file.unit.number]
    return any(number in seen for number in _openers(file.program).get(target, ()))


@once
def _openers(program: Program) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for file in map(program.file, program.words["using"] & program.words["std"]):
        for at in file.find("using"):
            words = "".join(file.text[at + 1 : file.text.index(";", at)])
            found.setdefault(words.removeprefix("namespace").removeprefix("::"), []).append(file.unit.number)
    return found


def lacks_headers(file: CppFile) -> bool:
    """Whether a header of the project's own is missing, which might declare anything."""
    return file.program.project.possible.sometimes[file.unit.number].intersect(_incomplete(file.program))


@once
def _incomplete(program: Program) -> Units:
    rules = program.rules
    return BitMap(
        unit.number
        for unit in program.project.units
        for include, target in unit.includes()
        if target is None
        and not include.angled
        and unit.state(include.place.branch) == State.ON
        and not (include.path in rules.headers or rules.patterns["system_header"].fullmatch(include.path))
    )
