"""Code that demands a wave size, needs it at compile time, or has a constant of its own for it."""

from collections.abc import Iterator

from hipest.checks.check import Hazard
from hipest.checks.dialect.constants import must_be_constant
from hipest.checks.lanes.wavefront import blame, lane_check, unless_in_groups, warp_functions
from hipest.cpp.lanes.threads import WARP, is_built_in_wave_size, usual_value
from hipest.cpp.macros import expanded_nodes
from hipest.cpp.program import CppFile, Program, once
from hipest.cpp.semantics.flow import follow, reads_after
from hipest.cpp.semantics.meaning import declaration
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import changes, is_local, is_parameter, uses
from hipest.cpp.syntax.nodes import Binary, Cast, Decl, Identifier, If, Node, Unary, VarDecl
from hipest.util.expression import integer


@lane_check("wave-size-test", "warp-size-constant")
def wave_size_tests(file: CppFile) -> Iterator[Hazard]:
    """A demand for 32 lanes, as opposed to a choice between the sizes."""
    for size in (place for read in _wave_sizes(file) for place in follow([read], _is_cast)):
        test = size.parent
        if isinstance(test, Binary) and _is_demand(test) and value_of(test.other(size)) == WARP:
            yield blame(Hazard("wave-size-test", size, min(file.rules.words["wave_size"])), test.other(size))


def _is_cast(node: Node) -> bool:
    return isinstance(node.parent, Cast)


def _wave_sizes(file: CppFile) -> Iterator[Node]:
    yield from filter(is_built_in_wave_size, expanded_nodes(file, file.rules.words["wave_size"]))
    for attribute in file.nodes(file.program.with_hip_names(file.rules.words["wave_size_attributes"])):
        if call := attribute.call:
            yield from reads_after(call, call.argument(0))


def _is_demand(test: Binary) -> bool:
    """An assertion that it is 32, or an `if` with nothing but a reaction to its not being so."""
    whole: Node = test
    is_equality = test.sign == "=="
    while isinstance(user := whole.parent, Unary | Binary) and user.sign in (
        "!",
        "&&" if is_equality else "||",
    ):
        whole, is_equality = user, is_equality != (user.sign == "!")
    if is_equality:
        return bool(whole.call and test.rules.patterns["assertion"].search(whole.call.name))
    return test.sign in ("==", "!=") and isinstance(user, If) and user.otherwise is None


@lane_check("constant-warp-size")
def constant_wave_size(file: CppFile) -> Iterator[Hazard]:
    for size in expanded_nodes(file, file.rules.words["wave_size"]):
        if isinstance(size, Identifier) and is_built_in_wave_size(size) and must_be_constant(size):
            yield Hazard("constant-warp-size", size, size.name)


@lane_check("warp-size-constant", "groups-of-32")
def warp_constants(file: CppFile) -> Iterator[Hazard]:
    """Constants whose name says that they are the warp size, in a file that uses the wavefront."""
    names = file.program.matching("warp_constant")
    if file.has(names) and (functions := dict.fromkeys(warp_functions(file))):
        last_uses = {
            (file.body_number(at), word): at
            for word in sorted(file.among(names))
            for at in file.find(word)
            if file.is_live(at)
        }
        for name in map(file.node_at, sorted(last_uses.values())):
            if isinstance(name, Identifier) and usual_value(name) == WARP and declaration(name):
                hazard = blame(Hazard("warp-size-constant", name, name.name), name)
                own = [around for around in name.ancestors() if around in functions]
                yield unless_in_groups(hazard, *(own or functions))


@lane_check("possible-warp-size-constant")
def named_warp_sizes(file: CppFile) -> Iterator[Hazard]:
    """Constants of 32 whose names say that they are the warp size, wherever they are used.

    Where `warp-size-constant` holds too, the two are one site.
    """
    program = file.program
    names = program.matching("warp_constant")
    for name in sorted(file.among(names)):
        if name not in _widths(program):
            yield from (
                Hazard("possible-warp-size-constant", each, name) for each in _used_constants(file, name)
            )


def _used_constants(file: CppFile, name: str) -> Iterator[Decl]:
    is_used_elsewhere = len(file.program.words[name]) > 1
    for macro in file.macros(name):
        if _is_32(macro.replacement) and (is_used_elsewhere or file.find(name)):
            yield macro
    for variable in file.nodes({name}):
        if isinstance(variable, VarDecl) and variable.value and _is_32(variable.value.words):
            is_used = any(uses(variable)) or (is_used_elsewhere and not is_local(variable))
            if is_used and not is_parameter(variable) and not changes(variable):
                yield variable


def _is_32(words: list[str]) -> bool:
    return [integer(word) for word in words if word not in "(){}"] == [WARP]


@once
def _widths(program: Program) -> set[str]:
    """The names that are given to a shuffle, a tile or a class of CUB's as its width."""
    words, found = program.rules.words, set[str]()
    takers = words["shuffles"] | words["tiles"] | words["warp_classes"]
    holders = program.holders(takers) & program.holders(program.matching("warp_constant"))
    for file in map(program.file, holders):
        for taker in file.nodes(takers):
            if isinstance(taker, Identifier):
                given = taker.arguments or (taker.called.arguments[1:] if taker.called else [])
                found.update(
                    width.name for width in given[-1:] if isinstance(width, Identifier) and not width.scope
                )
    return found
