"""The calls of the census, and the CUDA program that makes them."""

import itertools
import math
import random
import re
import struct
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
HEADERS = ("cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuComplex.h")
ROWS, ORDINARY_ROWS, COLUMNS = 128, 48, 8
"""Each probe runs on all rows. The parts of its arguments take the columns in turn."""

INTEGERS = {
    "char": "i8",
    "signed char": "i8",
    "unsigned char": "u8",
    "short": "i16",
    "unsigned short": "u16",
    "int": "i32",
    "unsigned int": "u32",
    "long": "i64",
    "unsigned long": "u64",
    "long long": "i64",
    "unsigned long long": "u64",
}
NUMBERS = {"bool": "b8", **INTEGERS, "float": "f32", "double": "f64"}
_VECTOR_PARTS = {"char": "i8", "short": "i16", "int": "i32", "long": "i64", "longlong": "i64"}
_VECTOR_PARTS |= {f"u{name}": f"u{kind[1:]}" for name, kind in _VECTOR_PARTS.items()}
_VECTOR_PARTS |= {"float": "f32", "double": "f64"}
VECTORS = {f"{part}{n}": (kind, n) for part, kind in _VECTOR_PARTS.items() for n in range(1, 5)}
HALVES = {"__half": ("f16", 1), "__half2": ("f16", 2)}
HALVES |= {"__nv_bfloat16": ("bf16", 1), "__nv_bfloat162": ("bf16", 2)}
BYTES = {
    f"__nv_fp8{width}_{kind}": (f"{kind}_8", count)
    for kind in ("e4m3", "e5m2")
    for width, count in (("", 1), ("x2", 2), ("x4", 4))
}
TYPES = {name: (kind, 1) for name, kind in NUMBERS.items()} | VECTORS | HALVES | BYTES
TYPES |= {f"{name}_raw": shape for name, shape in HALVES.items()}
"""Each with the kind and the number of its parts. A kind ends in its width in bits."""
_ALIASES = {
    "unsigned": "unsigned int",
    "cuComplex": "float2",
    "cuFloatComplex": "float2",
    "cuDoubleComplex": "double2",
    "__nv_fp8_storage_t": "unsigned char",
    "__nv_fp8x2_storage_t": "unsigned short",
}
_ENUMERATIONS = {
    "__nv_saturation_t": ("__NV_NOSAT", "__NV_SATFINITE"),
    "__nv_fp8_interpretation_t": ("__NV_E4M3", "__NV_E5M2"),
}
_DECLARATION = re.compile(
    r"^(?P<head>[^\n(){};]*(?:__attribute__\(\(\w+\)\)[^\n(){};]*)+?)[\s*](?P<name>\w+)\s*\((?P<parameters>[^(){};]*)\)",
    re.M,
)
# Helpers of the headers, and calls whose result is not a function of their arguments.
_LEFT_OUT = re.compile(
    r"_[A-Za-z]\w*|__(internal|cuda|\w{1,3}Atomic|nv_fp128|nv_associate|nvvm|pow_|prof_|float_simpl|assert)\w*"
    r"|\w*(_impl|_sync|syncthreads|syncwarp|shfl|ballot|sleep|brkpt|_cluster|mbarrier|alloc|e8m0)\w*"
    r"|(__)?(any|all)|cuda\w+|r?normf?|nanf?|dim3|__(finite|isinf|isnan|signbit)l"
)
_IN_RANGE = {(name, "a"): "a & 7" for name in ("jn", "jnf", "yn", "ynf")} | {("__fns", "b"): "b & 31"}
"""The time of the first four grows with their order, and a bit's number past 31 has no meaning."""


class Probe(NamedTuple):
    side: str
    """`device` or `host`."""
    name: str
    """A function, an operator's sign, or a cast."""
    types: tuple[str, ...]
    """Of the arguments `a`, `b` and so on. What a pointer points to is a result too."""
    code: str
    """An expression, or statements that call `put`."""

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.types)})"


def bits_of(kind: str) -> int:
    return int(re.search(r"\d+$", kind)[0])


def _plain_type(parameter: str) -> str:
    words = [word for word in re.findall(r"\w+", parameter.partition("=")[0]) if word != "const"]
    for spelt in (" ".join(words), "" if words[-1:] == ["double"] else " ".join(words[:-1])):
        spelt = re.sub(r"(?<=long|hort) int|^signed (?!char)", "", spelt)
        if (name := _ALIASES.get(spelt, spelt)) in TYPES or name in _ENUMERATIONS:
            return name + "*" * parameter.count("*")
    return "?"


def _functions() -> Iterator[Probe]:
    """Of the C library's functions, the host runs the same ones under both compilers."""
    includes = [word for header in HEADERS for word in ("-include", header)]
    command = ["nvcc", "-arch=sm_90", "-E", *includes, "-x", "cu", "/dev/null"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for file, code in re.findall(r'^# \d+ "([^"]*)".*\n((?:(?!# ).*\n)*)', text, re.M):
        for match in _DECLARATION.finditer(code):
            name, head = match["name"], match["head"]
            types = [_plain_type(each) for each in match["parameters"].split(",")]
            if "((device))" not in head or "operator" in head or _LEFT_OUT.fullmatch(name):
                continue
            if "?" in types or name in TYPES or any(each.endswith("**") for each in types):
                continue
            values = iter("abcdefgh")
            choices = [_ENUMERATIONS.get(each) or [next(values)] for each in types]
            choices = [[_IN_RANGE.get((name, each), each) for each in choice] for choice in choices]
            on_host = "((host))" in head and re.search("fp|bf16|Complex", Path(file).name)
            for side, arguments in itertools.product(_sides(on_host), itertools.product(*choices)):
                data = tuple(each for each in types if each not in _ENUMERATIONS)
                yield Probe(side, name, data, f"{name}({', '.join(arguments)})")


def _sides(on_host: object = True) -> tuple[str, ...]:
    return ("device", "host") if on_host else ("device",)


def _operators() -> Iterator[Probe]:
    signs = ("+", "-", "*", "/", "==", "!=", "<", "<=", ">", ">=", "+=", "-=", "*=", "/=")
    for side, name in itertools.product(_sides(), HALVES):
        yield from (Probe(side, sign, (name, name), f"a {sign} b") for sign in signs)
        yield from (Probe(side, sign, (name,), f"{sign}a") for sign in ("+", "-", "++", "--"))


def _conversions() -> Iterator[Probe]:
    shapes = {
        name: TYPES[name] for name in [*NUMBERS, *HALVES, *BYTES, "float2", "float4", "double2", "double4"]
    }
    for side, (source, target) in itertools.product(_sides(), itertools.permutations(shapes, 2)):
        if shapes[source][1] == shapes[target][1] and {source, target} & {*HALVES, *BYTES}:
            yield Probe(side, f"({target})", (source,), f"static_cast<{target}>(a)")
    for side, source, kind in itertools.product(_sides(), ("__half2", "__nv_bfloat162"), ("e4m3", "e5m2")):
        yield Probe(side, f"(__nv_fp8x4_{kind})", (source, source), f"__nv_fp8x4_{kind}(a, b)")


def _layouts() -> Iterator[Probe]:
    for name, measure in itertools.product([*VECTORS, *HALVES, *BYTES], ("sizeof", "alignof")):
        yield Probe("host", f"{measure} {name}", (), f"{measure}({name})")


def _collectives() -> Iterator[Probe]:
    for line in (HERE / "collectives.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            name, code = line.split(maxsplit=1)
            yield Probe("device", name, ("int", "int", "int"), code)


def all_probes() -> list[Probe]:
    """It needs nvcc. Those that nvcc then refuses are dropped when they are recorded."""
    return sorted({*_functions(), *_operators(), *_conversions(), *_layouts(), *_collectives()})


_ORDINARY_REALS = [0.1, 0.25, 0.5, 0.75, 0.9, 1, 1.25, 1.5, 1.75, 2, 2.5, 3.1415926535, 3.5, 7.3, 19.5, 100]
_EDGE_REALS = [0, 1e-45, 1e-38, 3e-25, 6e-8, 300, 2049, 65504, 7e4, 2**31, 3e9, 2**63, 2e19, 3e20, 3e38]
_EDGE_REALS += [1e-200, 1e200, math.inf, math.inf, math.nan, math.nan, math.nan]
_ORDINARY_INTEGERS = [0, 1, 2, 3, 5, 8, 17, 31, 32, 33, 100, 255, 259, 2049, 4099, 12345, 30001]


def _encoded(kind: str, value: float) -> int:
    code = {"f16": "e", "f32": "f", "bf16": "f", "f64": "d"}[kind]
    try:
        packed = struct.pack(code, value)
    except OverflowError:
        packed = struct.pack(code, math.copysign(math.inf, value))
    return int.from_bytes(packed[-bits_of(kind) // 8 :], "little")


def decoded(kind: str, bits: int) -> float:
    width = bits_of(kind)
    if kind == "e4m3_8":
        exponent, fraction = bits >> 3 & 15, bits & 7
        size = (
            math.nan
            if bits & 127 == 127
            else math.ldexp(fraction + 8 * bool(exponent), max(exponent, 1) - 10)
        )
        return -size if bits >> 7 else size
    if code := {"e5m2_8": "e", "f16": "e", "bf16": "f", "f32": "f", "f64": "d"}.get(kind):
        return struct.unpack(code, bits.to_bytes(width // 8, "little").rjust(struct.calcsize(code), b"\0"))[0]
    return bits - (bits >> width - 1 << width) if kind[0] == "i" else bits


def _input(kind: str, chance: random.Random, *, is_edge: bool) -> int:
    width, sign = bits_of(kind), chance.choice([1, 1, -1])
    if kind == "b8":
        return chance.getrandbits(1)
    if kind.endswith("_8"):
        return chance.getrandbits(8) if is_edge else chance.randrange(0x28, 0x50) | (sign < 0) << 7
    if kind[0] in "iu":
        edges = [
            2 ** (width - 1),
            2 ** (width - 1) - 1,
            -1,
            2**24 + 1,
            70001,
            *map(chance.getrandbits, [width] * 4),
        ]
        value = chance.choice(edges if is_edge else _ORDINARY_INTEGERS)
        return (value * sign if kind[0] == "i" else value) % 2**width
    return _encoded(kind, sign * float(chance.choice(_EDGE_REALS if is_edge else _ORDINARY_REALS)))


def _table(kind: str) -> list[list[int]]:
    """A quarter of the values repeat an earlier one of their row, so that comparisons see equal operands."""
    chance, rows = random.Random(kind), []
    for number in range(ROWS):
        row: list[int] = []
        for column in range(COLUMNS):
            is_edge = number >= ORDINARY_ROWS and chance.random() < (0.7 if column else 0.85)
            value = _input(kind, chance, is_edge=is_edge)
            row.append(chance.choice(row) if row and chance.random() < 0.25 else value)
        rows.append(row)
    return rows


INPUTS = {kind: _table(kind) for kind in sorted({kind for kind, _ in TYPES.values()})}


def _columns(probe: Probe) -> Iterator[tuple[str, str, range]]:
    """Each argument's type, kind and columns."""
    first = 0
    for name in probe.types:
        kind, count = TYPES[name.rstrip("*")]
        yield name, kind, range(first, first + count)
        first += count


def arguments(probe: Probe, row: int) -> list[float]:
    return [
        decoded(kind, INPUTS[kind][row][at % COLUMNS]) for _, kind, span in _columns(probe) for at in span
    ]


def _line(number: int, probe: Probe) -> str:
    """On one line, so that an error's line names the probe."""
    kinds, reads, after = list(INPUTS), [], []
    for letter, (name, kind, span) in zip("abcdefgh", _columns(probe), strict=False):
        value = f"row.get<{name.rstrip('*')}>({kinds.index(kind)}, {span.start}, {len(span)})"
        reads.append(f"auto {letter} = {f'row.cell({len(after)}, {value})' if '*' in name else value};")
        after += [f"put(*{letter});"] if "*" in name else []
    call = probe.code if ";" in probe.code else f"PUT({probe.code});"
    return f"{probe.side.upper()}_PROBE({number}) {{ {' '.join([*reads, call, *after])} }}"


def program(probes: Sequence[Probe], numbers: Iterable[int]) -> str:
    """Prints a line for each probe: its number, then each result's type and its bytes in every row."""
    chosen = {number: probes[number] for number in numbers}
    headers = list(HEADERS)
    if any("cub::" in probe.code or "cg::" in probe.code for probe in chosen.values()):
        headers += ["cooperative_groups.h", "cooperative_groups/reduce.h", "cooperative_groups/scan.h"]
        headers += ["cub/cub.cuh", "cub/block/block_shuffle.cuh"]
    numbered = ", ".join(f"{bits:#x}" for table in INPUTS.values() for row in table for bits in row)
    return "\n".join(
        [
            *(f"#include <{header}>" for header in headers),
            *(["namespace cg = cooperative_groups;"] if "cub/cub.cuh" in headers else []),
            f"constexpr int ROWS = {ROWS}, COLUMNS = {COLUMNS};",
            f"static const unsigned long long INPUTS[] = {{{numbered}}};",
            (HERE / "harness.cuh").read_text(),
            *(f"KNOWN_TYPE({name}, {number})" for number, name in enumerate(TYPES, 1)),
            *itertools.starmap(_line, chosen.items()),
            "int main() {",
            *(f"  run_on_{probe.side}<{number}>();" for number, probe in chosen.items()),
            "}\n",
        ]
    )
