"""What NVIDIA's GPUs allow and the target does not: shared memory, threads, tiles and stack frames."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.threads import WARP, WAVEFRONT, usual_value, value_on
from hipest.cpp.file import CppFile
from hipest.cpp.scans import local_arrays
from hipest.cpp.semantics.functions import space_at, specifiers_of
from hipest.cpp.semantics.launches import launches_in
from hipest.cpp.semantics.lookup import declarations
from hipest.cpp.semantics.types import declared_type
from hipest.cpp.semantics.values import size_of, value_of
from hipest.cpp.semantics.variables import is_indexed_at_run_time
from hipest.cpp.syntax.nodes import DeclGroup, Identifier

_NOT_ON_THE_STACK = frozenset(["__shared__", "static", "extern", "constexpr", "__constant__"])


@check("shared-memory-limit", "shared-memory-unknown")
def shared_memory_requests(file: CppFile) -> Iterator[Hazard]:
    attributes = file.program.with_hip_names(file.rules.words["shared_size_attributes"])
    for attribute in file.nodes(attributes):
        call = attribute.call
        if call and (request := call.argument(call.arguments.index(attribute) + 1)):
            size = value_of(request)
            yield Hazard(
                "shared-memory-limit" if size else "shared-memory-unknown", call, call.name, size or 0
            )


@check("too-many-threads")
def threads_in_a_block(file: CppFile) -> Iterator[Hazard]:
    """So many warps fit in a block; so many wavefronts do not."""
    program, words = file.program, file.rules.words
    sizes = words["wave_size"] | program.with_hip_names(words["wave_size_attributes"])
    most = file.rules.data.syntax.sizes["threads_in_block"]
    if file.sees(sizes):
        for launch in launches_in(file):
            if (launch.threads(value_on(WAVEFRONT)) or 0) > most >= (launch.threads(value_on(WARP)) or 0):
                yield Hazard("too-many-threads", launch.node, launch.symbol)


@check("tile-over-64", "tile-over-32")
def tile_widths(file: CppFile) -> Iterator[Hazard]:
    for name in file.nodes(file.rules.words["tiles"]):
        if isinstance(name, Identifier) and not declarations(name):
            call = name.called
            width = name.arguments[0] if name.arguments else call.argument(1) if call else None
            lanes = (usual_value(width) if width else None) or 0
            if lanes > WARP:
                yield Hazard("tile-over-64" if lanes > WAVEFRONT else "tile-over-32", call or name, name.name)


@check("stack-over-128k", "stack-over-256k")
def stack_frames(file: CppFile) -> Iterator[Hazard]:
    sizes = file.rules.data.syntax.sizes
    for array in local_arrays(file, ("device", "unknown")):
        if isinstance(array.parent, DeclGroup) and _NOT_ON_THE_STACK.isdisjoint(specifiers_of(array)):
            size = size_of(declared_type(array), array) or 0
            if (
                size > sizes["stack_of_64_lanes"]
                and space_at(array) == "device"
                and is_indexed_at_run_time(array)
            ):
                yield Hazard("stack-over-128k", array, array.name)
                if size > sizes["stack_of_32_lanes"]:
                    yield Hazard("stack-over-256k", array, array.name)
