"""Blocks, grids, tiles and stack frames whose sizes suit 32 lanes and not 64."""

from collections.abc import Iterator

from hipest.checks.check import Hazard, may_hold_device_code
from hipest.checks.lanes.wavefront import Width, lane_check, warp_calls_from, width_used
from hipest.cpp.lanes.threads import (
    LANE_BITS,
    WARP,
    WAVEFRONT,
    chosen_sizes,
    is_wave_size,
    numbers_threads,
    sources,
    usual_value,
    value_on,
    wave_size_names,
)
from hipest.cpp.macros import as_written, nodes_in, position
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import template_arguments
from hipest.cpp.semantics.launches import Launch, launches_in
from hipest.cpp.semantics.meaning import declarations, declared_type
from hipest.cpp.semantics.spaces import device_functions_using, space_at, specifiers_of
from hipest.cpp.semantics.values import is_step, size_of, value_of
from hipest.cpp.semantics.variables import (
    aliases_of,
    dimension,
    is_indexed_at_run_time,
    only_value,
    variable_of,
)
from hipest.cpp.syntax.nodes import (
    COMPARISONS,
    Binary,
    Call,
    DeclGroup,
    FunctionDecl,
    Identifier,
    Node,
    VarDecl,
)
from hipest.util.graph import reached

_THREADS, _METHOD = 1, 3
"""Among the template arguments of `BlockLoad` and `BlockStore`. The other axes follow the method."""


@once
def _kernels_by_wave_size(program: Program) -> frozenset[str]:
    words = program.rules.words["wave_size"] | chosen_sizes(program)
    return device_functions_using(program, words | program.macros_using(words), kernels=True)


@lane_check("block-of-32-lanes", "grid-for-32-lanes")
def launches_for_32_lanes(file: CppFile) -> Iterator[Hazard]:
    names = _kernels_by_wave_size(file.program)
    if not file.has(names):
        return
    for launch in launches_in(file):
        if not names.isdisjoint(launch.kernel.words):
            operations = [each for kernel in launch.kernels() for each in _operations_on_wave_size(kernel)]
            is_narrow = _is_one_warp_wide(launch) and any(map(_covers_a_wavefront, operations))
            if is_narrow or (any(map(_numbers_wavefronts, operations)) and _has_half_a_wavefront(launch)):
                yield Hazard("block-of-32-lanes", launch.node, launch.symbol)
            elif any(map(_shares_out_the_grid, operations)) and _counts_warps(launch):
                yield Hazard("grid-for-32-lanes", launch.node, launch.symbol)


@once
def _kernels_with_warp_classes(program: Program) -> frozenset[str]:
    words = program.rules.words["warp_classes"]
    return device_functions_using(program, words | aliases_of(program, words), kernels=True)


@lane_check("cub-warp-width")
def rows_of_32(file: CppFile) -> Iterator[Hazard]:
    """Each row of such a block is one warp for CUB, and two rows are one for hipCUB."""
    names = _kernels_with_warp_classes(file.program)
    if not file.has(names):
        return
    for launch in launches_in(file):
        if not names.isdisjoint(launch.kernel.words) and _is_one_warp_wide(launch):
            rows, width = dimension(launch.block, 1), dimension(launch.block, 0)
            kernels = [kernel for kernel in launch.kernels() if width_used(kernel) == Width.LIBRARY]
            if kernels and isinstance(width, Node) and isinstance(rows, Node) and value_of(rows) != 1:
                yield Hazard("cub-warp-width", width, f"block {WARP} wide")


def _operations_on_wave_size(kernel: FunctionDecl) -> Iterator[Binary]:
    for size in filter(is_wave_size, nodes_in(kernel, wave_size_names(file_of(kernel).program))):
        if isinstance(user := as_written(size).parent, Binary) and user.sign not in COMPARISONS:
            yield user


def _is_one_warp_wide(launch: Launch) -> bool:
    width = dimension(launch.block, 0)
    return isinstance(width, Node) and value_on(WAVEFRONT)(width) == WARP


def _has_half_a_wavefront(launch: Launch) -> bool:
    """Then the lanes of a shuffle or vote in the next block are not those that a global number says."""
    is_odd = (launch.threads(value_on(WAVEFRONT)) or 0) % WAVEFRONT == WARP
    is_single = isinstance(blocks := dimension(launch.grid, 0), Node) and value_of(blocks) == 1
    return is_odd and not is_single and any(map(warp_calls_from, launch.kernels()))


def _numbers_wavefronts(operation: Binary) -> bool:
    """Across the whole grid."""
    return operation.sign == "/" and numbers_threads(operation.left) and _shares_out_the_grid(operation)


def _covers_a_wavefront(operation: Binary) -> bool:
    """A stride of the wave size, or a reduction that starts at half of it."""
    return is_step(operation) or (operation.sign in ("/", ">>") and is_wave_size(operation.left))


def _shares_out_the_grid(operation: Binary) -> bool:
    """Whether the wave size decides which data a block gets."""
    whole: Node = operation
    while isinstance(whole.parent, Binary) and whole.parent.sign in ("+", "*"):
        whole = whole.parent
    return operation.sign in ("*", "/") and any(
        isinstance(part, Identifier) and part.name in part.rules.words["block_index"]
        for part in _inputs(whole)
    )


def _counts_warps(launch: Launch) -> bool:
    """Whether the size of the grid is worked out with a 32 and without the real wave size."""
    size = dimension(launch.grid, 0)
    parts = _inputs(size) if isinstance(size, Node) else set()
    scaled = (p for p in parts if isinstance(p, Call) or (isinstance(p, Binary) and p.sign in ("*", "/")))
    has_32 = any(value_on(WAVEFRONT)(operand) == WARP for each in scaled for operand in each.parts) or any(
        isinstance(part, Binary) and part.sign in ("<<", ">>") and value_of(part.right) == LANE_BITS
        for part in parts
    )
    return has_32 and not any(map(is_wave_size, parts))


def _inputs(node: Node) -> set[Node]:
    """The parts of an expression, and of those that its variables are given."""
    return reached([node], lambda part: sources(part)[:1] if isinstance(part, Identifier) else part.parts)


@lane_check("cub-warp-transpose")
def warp_transposes(file: CppFile) -> Iterator[Hazard]:
    """CUB's loads and stores that transpose within a warp, in blocks that are no whole number of wavefronts.

    The site is where the number is written, which may be in a caller of the template.
    """
    for method in file.nodes(file.rules.words["warp_transposes"]):
        users = (each for each in method.ancestors() if isinstance(each, Identifier) and each.arguments)
        arguments = next((each.arguments for each in users), None) or []
        if len(arguments) == _METHOD + 1 and arguments[_METHOD].holds(method):
            for threads in _numbers(arguments[_THREADS]):
                count = value_of(threads) or 0
                if count % WAVEFRONT == WARP and not _is_for_one_wave_size(threads):
                    yield Hazard("cub-warp-transpose", threads, f"block of {count}")


def _numbers(node: Node) -> list[Node]:
    """The constants that get to a template argument, through other templates and their members."""
    return sorted((each for each in reached([node], _given) if value_of(each) is not None), key=position)


def _given(node: Node) -> list[Node]:
    if (variable := variable_of(node)) is None or value_of(node) is not None:
        return []
    given = template_arguments(variable) if variable.is_template_parameter else [only_value(variable)]
    return list(filter(None, given or [variable.value]))


def _is_for_one_wave_size(node: Node) -> bool:
    names = file_of(node).program.matching("warp_constant")
    return any(not names.isdisjoint(test.words) for test in conditions_of(node))


@lane_check("too-many-threads")
def threads_in_a_block(file: CppFile) -> Iterator[Hazard]:
    """So many warps fit in a block; so many wavefronts do not."""
    program, words = file.program, file.rules.words
    sizes = words["wave_size"] | program.with_hip_names(words["wave_size_attributes"])
    most = file.rules.data.syntax.sizes["threads_in_block"]
    if file.sees(sizes):
        for launch in launches_in(file):
            if (launch.threads(value_on(WAVEFRONT)) or 0) > most >= (launch.threads(value_on(WARP)) or 0):
                yield Hazard("too-many-threads", launch.node, launch.symbol)


@lane_check("tile-over-64", "tile-over-32")
def tile_widths(file: CppFile) -> Iterator[Hazard]:
    for name in file.nodes(file.rules.words["tiles"]):
        if isinstance(name, Identifier) and not declarations(name):
            call = name.called
            width = name.arguments[0] if name.arguments else call.argument(1) if call else None
            lanes = (usual_value(width) if width else None) or 0
            if lanes > WARP:
                yield Hazard("tile-over-64" if lanes > WAVEFRONT else "tile-over-32", call or name, name.name)


@lane_check("stack-over-128k", "stack-over-256k")
def stack_frames(file: CppFile) -> Iterator[Hazard]:
    if not may_hold_device_code(file):
        return
    sizes = file.rules.data.syntax.sizes
    for array in filter(_is_on_the_stack, file.arrays()):
        size = size_of(declared_type(array), array) or 0
        if size > sizes["stack_of_64_lanes"] and is_indexed_at_run_time(array):
            yield Hazard("stack-over-128k", array, array.name)
            if size > sizes["stack_of_32_lanes"]:
                yield Hazard("stack-over-256k", array, array.name)


def _is_on_the_stack(variable: VarDecl) -> bool:
    return (
        isinstance(variable.parent, DeclGroup)
        and space_at(variable) == "device"
        and variable.rules.words["off_the_stack"].isdisjoint(specifiers_of(variable))
    )
