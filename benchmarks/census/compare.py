"""Run the recorded calls in wavesim, and say how their results differ from the NVIDIA GPU's."""

import json
import lzma
import math
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from probes import HERE, ORDINARY_ROWS, ROWS, TYPES, Probe, arguments, bits_of, decoded
from record import Results, run_those_that_build

WAVESIM = HERE.parents[1] / "tests/wavesim/hipcc"
_NAMES = ["another type", *TYPES]
_EXACT = re.compile(r"\w+_r[nzdu]|\(.*|__nv_cvt\w+|__(float|double)2\w+|\w*_as_\w+")
_RELATIVE_ERROR = {"f16": 2e-3, "bf16": 1.6e-2, "f32": 2e-5, "f64": 1e-12}
"""Two units in the last place for the halves. Neither vendor rounds most functions correctly."""
_SMALLEST_NORMAL = {"f16": 2**-14, "bf16": 2**-126, "f32": 2**-126, "f64": 2**-1022}


def recording() -> tuple[list[Probe], Results]:
    with lzma.open(HERE / "recording.json.xz") as file:
        rows = json.load(file)
    probes = [Probe(side, name, tuple(types), code) for side, name, types, code, _ in rows]
    return probes, {number: row[-1] for number, row in enumerate(rows)}


def _compiled(source: Path, *options: str) -> subprocess.CompletedProcess:
    words = ["-std=c++17", "-w", "-ferror-limit=0", "-fno-spell-checking", *options, source.name]
    return subprocess.run(
        [sys.executable, WAVESIM, *words], cwd=source.parent, capture_output=True, text=True, check=False
    )


def after_hipify(probes: Sequence[Probe], numbers: Sequence[int], *options: str) -> Results:
    """With HIP's OCP formats for fp8, on a GPU that converts them in software: FNUZ has a rule of its own."""

    def build(source: Path) -> subprocess.CompletedProcess:
        converter = Path(os.environ["HIPEST_HIPCC"]).with_name("hipify-perl")
        text = subprocess.run(
            [converter, "-quiet-warnings", source], capture_output=True, text=True, check=True
        )
        headers = re.sub(r"<cuda_(bf16|fp8)\.h>", r"<hip/hip_\1.h>", text.stdout)
        source.write_text(re.sub(r"(?i)_fnuz\b", "", headers))
        return _compiled(source, "--offload-arch=gfx90a", *options)

    return run_those_that_build(probes, numbers, build)


def after_fix(probes: Sequence[Probe], numbers: Sequence[int], target: str = "gfx942") -> Results:
    def build(source: Path) -> subprocess.CompletedProcess:
        fix = ["fix", source.parent, "--write", "--allow-no-vcs", "--rocm=7.2", f"--target={target}", "-j1"]
        subprocess.run([sys.executable, "-m", "hipest", *fix], capture_output=True, check=True)
        return _compiled(
            source, f"--offload-arch={target}", "-Ihip_compat", "-include", "hip_compat/hip_compat.h"
        )

    return run_those_that_build(probes, numbers, build)


def _values(probe: Probe, result: str) -> tuple[str, str, list[list[float]]]:
    """Its type, the kind of its parts, and their values in each row."""
    number, _, digits = result.partition(":")
    name, data = _NAMES[int(number)], bytes.fromhex(digits)
    kind, _ = TYPES.get(name, ("u8", 0))
    if "_to_fp8" in probe.name:  # the bits of an fp8, in an integer
        kind = "e4m3_8" if "E4M3" in probe.code else "e5m2_8"
    size, step = len(data) // ROWS, bits_of(kind) // 8
    parts = [
        decoded(kind, int.from_bytes(data[at : at + step], "little")) for at in range(0, len(data), step)
    ]
    return name, kind, [parts[row * size // step :][: size // step] for row in range(ROWS)]


def _agree(probe: Probe, kind: str, cuda: float, hip: float) -> bool:
    """Neither a NaN's bits nor a zero's sign count."""
    if cuda == hip or (math.isnan(cuda) and math.isnan(hip)):
        return True
    if _EXACT.fullmatch(probe.name) or kind not in _RELATIVE_ERROR:
        return False
    error = _RELATIVE_ERROR[kind]
    near_zero = error if re.search("sin|cos|tan|log|gamma|^[jy][01n]", probe.name) else _SMALLEST_NORMAL[kind]
    return math.isclose(cuda, hip, rel_tol=error, abs_tol=near_zero)


def _is_ordinary(probe: Probe, row: int, kind: str, cuda: float) -> bool:
    """All integers are ordinary for integer arithmetic. Otherwise input and result must be finite and fit."""
    given = arguments(probe, row)
    if kind[0] in "iu" and all(isinstance(each, int) for each in given):
        return True
    if kind[0] in "iu" and probe.types and isinstance(given[0], float):
        low = -(2 ** (bits_of(kind) - 1)) if kind[0] == "i" else 0
        return row < ORDINARY_ROWS and low <= given[0] < low + 2 ** bits_of(kind)
    return row < ORDINARY_ROWS and math.isfinite(cuda)


def differences(probe: Probe, on_cuda: list[str], on_hip: list[str]) -> dict[str, str]:
    """An example of each way in which it differs: in its `type`, on `ordinary` or on `edge` input."""
    found: dict[str, str] = {}
    for kind, example in _differences(probe, on_cuda, on_hip):
        found.setdefault(kind, example)
    return found


def _differences(probe: Probe, on_cuda: list[str], on_hip: list[str]) -> Iterator[tuple[str, str]]:
    for cuda, hip in zip(on_cuda, on_hip, strict=False):
        if cuda == hip or cuda.startswith("0:"):  # the values of a type that is not in TYPES cannot be read
            continue
        (name, kind, rows), (hip_name, hip_kind, hip_rows) = _values(probe, cuda), _values(probe, hip)
        if name != hip_name and {name, hip_name} != {"int", "bool"}:  # any use promotes a bool
            yield "type", f"{name}, then {hip_name}"
        # Whether a sign matters depends on the use, so the type's difference is not counted again.
        modulus = 2 ** bits_of(kind) if {kind[0], hip_kind[0]} == {"i", "u"} else 0
        for row, (expected, got) in enumerate(zip(rows, hip_rows, strict=True)):
            for left, right in zip(expected, got, strict=False):
                if not (_agree(probe, kind, left, right) or (modulus and (left - right) % modulus == 0)):
                    given = ", ".join(f"{each:.9g}" for each in arguments(probe, row))
                    how = "ordinary" if _is_ordinary(probe, row, kind, left) else "edge"
                    yield how, f"({given}): {left:.10g}, then {right:.10g}"
