"""Launches laid out for 32 lanes, of kernels that share out their work by the real wave size."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.threads import WARP, WAVEFRONT, is_wave_size, sources, value_on
from hipest.checks.cpp.wavefront import Width, width_used
from hipest.cpp.file import CppFile
from hipest.cpp.macros import as_written
from hipest.cpp.program import Program
from hipest.cpp.semantics.launches import Launch, launches_in
from hipest.cpp.semantics.loops import is_step
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import dimension
from hipest.cpp.syntax.nodes import COMPARISONS, Binary, Call, FunctionDecl, Identifier, Node

_DEEPEST = 5
_LANE_BITS = 5


@once
def _kernels_by_wave_size(program: Program) -> frozenset[str]:
    words = program.rules.words["wave_size"]
    return program.functions_using(words | program.macros_using(words), kernels=True)


@check("block-of-32-lanes", "grid-for-32-lanes")
def launches_for_32_lanes(file: CppFile) -> Iterator[Hazard]:
    names = _kernels_by_wave_size(file.program)
    for launch in launches_in(file) if file.has(names) else ():
        if not names.isdisjoint(launch.kernel.words):
            operations = [each for kernel in launch.kernels() for each in _operations_on_wave_size(kernel)]
            if _is_one_warp_wide(launch) and any(map(_covers_a_wavefront, operations)):
                yield Hazard("block-of-32-lanes", launch.node, launch.symbol)
            elif any(map(_shares_out_the_grid, operations)) and _counts_warps(launch):
                yield Hazard("grid-for-32-lanes", launch.node, launch.symbol)


@once
def _kernels_with_warp_classes(program: Program) -> frozenset[str]:
    words = program.rules.words["warp_classes"]
    return program.functions_using(words | program.aliases_of(words), kernels=True)


@check("cub-warp-width")
def rows_of_32(file: CppFile) -> Iterator[Hazard]:
    """Each row of such a block is one warp for CUB, and two rows are one for hipCUB."""
    names = _kernels_with_warp_classes(file.program)
    for launch in launches_in(file) if file.has(names) else ():
        if not names.isdisjoint(launch.kernel.words) and _is_one_warp_wide(launch):
            rows, width = dimension(launch.block, 1), dimension(launch.block, 0)
            kernels = [kernel for kernel in launch.kernels() if width_used(kernel) == Width.LIBRARY]
            if kernels and isinstance(width, Node) and isinstance(rows, Node) and value_of(rows) != 1:
                yield Hazard("cub-warp-width", width, f"block {WARP} wide")


def _operations_on_wave_size(kernel: FunctionDecl) -> Iterator[Binary]:
    for size in filter(is_wave_size, kernel.file.nodes_in(kernel, kernel.file.rules.words["wave_size"])):
        if isinstance(user := as_written(size).parent, Binary) and user.sign not in COMPARISONS:
            yield user


def _is_one_warp_wide(launch: Launch) -> bool:
    width = dimension(launch.block, 0)
    return isinstance(width, Node) and value_on(WAVEFRONT)(width) == WARP


def _covers_a_wavefront(operation: Binary) -> bool:
    """A stride of the wave size, or a reduction that starts at half of it."""
    return is_step(operation) or (operation.sign in ("/", ">>") and is_wave_size(operation.left))


def _shares_out_the_grid(operation: Binary) -> bool:
    """Whether the wave size decides which data a block gets."""
    whole: Node = operation
    while isinstance(whole.parent, Binary) and whole.parent.sign in ("+", "*"):
        whole = whole.parent
    return operation.sign in ("*", "/") and any(
        isinstance(part, Identifier) and part.name == "blockIdx" for part in _inputs(whole)
    )


def _counts_warps(launch: Launch) -> bool:
    """Whether the size of the grid is worked out with a 32 and without the real wave size."""
    size = dimension(launch.grid, 0)
    parts = list(_inputs(size)) if isinstance(size, Node) else []
    scaled = (p for p in parts if isinstance(p, Call) or (isinstance(p, Binary) and p.sign in ("*", "/")))
    has_32 = any(value_on(WAVEFRONT)(operand) == WARP for each in scaled for operand in each.parts) or any(
        isinstance(part, Binary) and part.sign in ("<<", ">>") and value_of(part.right) == _LANE_BITS
        for part in parts
    )
    return has_32 and not any(map(is_wave_size, parts))


def _inputs(node: Node, depth: int = _DEEPEST) -> Iterator[Node]:
    """The parts of an expression, and of those that its variables are given."""
    for part in node.walk():
        yield part
        for source in sources(part)[:1] if depth and isinstance(part, Identifier) else ():
            yield from _inputs(source, depth - 1)
