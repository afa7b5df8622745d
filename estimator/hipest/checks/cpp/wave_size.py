"""Code that demands a wave size, or needs it at compile time."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.constants import must_be_constant
from hipest.checks.cpp.threads import WARP, is_built_in_wave_size
from hipest.checks.cpp.wavefront import blame
from hipest.cpp.file import CppFile
from hipest.cpp.semantics.flow import follow, reads_after
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import Binary, Cast, Identifier, If, Node, Unary


@check("wave-size-test", "warp-size-constant")
def wave_size_tests(file: CppFile) -> Iterator[Hazard]:
    """A demand for 32 lanes, as opposed to a choice between the sizes."""
    for size in (place for read in _wave_sizes(file) for place in follow([read], _is_cast)):
        test = size.parent
        if isinstance(test, Binary) and _is_demand(test) and value_of(test.other(size)) == WARP:
            yield blame(Hazard("wave-size-test", size, "warpSize"), test.other(size))


def _is_cast(node: Node) -> bool:
    return isinstance(node.parent, Cast)


def _wave_sizes(file: CppFile) -> Iterator[Node]:
    yield from filter(is_built_in_wave_size, file.nodes(file.rules.words["wave_size"], expanded=True))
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
        return bool(whole.call and test.file.rules.patterns["assertion"].search(whole.call.name))
    return test.sign in ("==", "!=") and isinstance(user, If) and user.otherwise is None


@check("constant-warp-size")
def constant_wave_size(file: CppFile) -> Iterator[Hazard]:
    for size in file.nodes(file.rules.words["wave_size"], expanded=True):
        if isinstance(size, Identifier) and is_built_in_wave_size(size) and must_be_constant(size):
            yield Hazard("constant-warp-size", size, size.name)
