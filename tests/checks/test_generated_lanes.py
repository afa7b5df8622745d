"""A property: a kernel that stores other results with 64 lanes than with 32 has a manual site.

wavesim is the judge. `HIPEST_SEEDS` asks for more kernels.
"""

import os

import pytest

from recorded import simulate
from warp_kernels import generated, program


@pytest.mark.skipif("HIPEST_HIPCC" not in os.environ, reason="needs hipcc")
def test_kernels_that_differ_are_flagged_and_most_that_agree_are_passed(scan, write):
    kernels = [generated(seed) for seed in range(max(240, int(os.environ.get("HIPEST_SEEDS", 0))))]
    source = write({"main.hip": program(kernels)}) / "main.hip"
    wide, narrow = (simulate(source, target, "-w").lines for target in ("gfx942", "gfx1100"))
    differing = {kernel.name for kernel, a, b in zip(kernels, wide, narrow, strict=True) if a != b}
    agreeing = {kernel.name for kernel in kernels} - differing

    result = scan({f"{kernel.name}.hip": kernel.code for kernel in kernels}, target="gfx942")
    flagged = {site.file.removesuffix(".hip") for site in result.sites if site.verdict == "manual"}
    assert not result.skipped and min(len(differing), len(agreeing)) > len(kernels) / 3
    assert differing <= flagged
    assert len(agreeing - flagged) >= 0.8 * len(agreeing)
