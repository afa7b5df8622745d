"""Kernels that the lane analysis shows to store other results with 64 lanes, though no 32 gives them away."""

from collections.abc import Iterator

from hipest.checks.check import Hazard
from hipest.checks.lanes.arithmetic import counts_on_32
from hipest.checks.lanes.masks import is_for_32_bits
from hipest.checks.lanes.wavefront import (
    Width,
    lane_check,
    reached_from,
    reads_wave_size,
    warp_calls_from,
    width_used,
)
from hipest.cpp.lanes.analysis import Verdict, outcome
from hipest.cpp.lanes.threads import warp_words
from hipest.cpp.macros import is_live
from hipest.cpp.program import CppFile
from hipest.cpp.semantics.spaces import device_functions_with, is_kernel
from hipest.cpp.syntax.nodes import FunctionDecl


@lane_check("lanes-differ", "possible-lanes-differ")
def differing_results(file: CppFile) -> Iterator[Hazard]:
    for kernel in device_functions_with(file, warp_words(file.program)):
        if isinstance(kernel, FunctionDecl) and is_kernel(kernel) and is_live(kernel) and _is_open(kernel):
            verdict, why, cause, _ = outcome(kernel)
            if verdict >= Verdict.UNKNOWN:
                yield Hazard(
                    "lanes-differ" if verdict == Verdict.DIFFERS else "possible-lanes-differ",
                    cause or kernel,
                    why,
                )


def _is_open(kernel: FunctionDecl) -> bool:
    """Whether its threads work together by the wave size, and it has no manual site for that yet."""
    calls = warp_calls_from(kernel)
    if not (calls or kernel.rules.words["shared_qualifiers"] & {*kernel.words}):
        return False
    if any(map(is_for_32_bits, calls)):
        return False
    is_wide = width_used(kernel) == Width.OPERATION or reads_wave_size(kernel)
    return is_wide and not any(map(counts_on_32, reached_from(kernel)))
