"""List the CUDA device functions that do not compile after HIPIFY.

Every device function that CUDA's headers declare gets one call per overload. The calls go through
hipify-perl and then through a HIP compiler, so a name that a macro hides, or that exists for other
argument types only, shows up too. `rules/hazards/intrinsics.toml` starts from this list.

    python benchmarks/header_gaps.py /usr/local/cuda/include hipify-perl \\
        "hipcc --offload-arch=gfx942 --cuda-device-only -fsyntax-only"

Each line of output is a name, then `missing`, or `overloads` and the argument lists that fail.
"""

import argparse
import re
import shlex
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CUDA_HEADERS = (
    "crt/device_*functions.h",
    "crt/math_functions.h",
    "crt/math_functions.hpp",
    "crt/sm_*_rt.h",
    "cuda_awbarrier_primitives.h",
    "cuda_bf16.h",
    "cuda_fp*.h",
    "cuda_pipeline_primitives.h",
    "device_atomic_functions.h",
    "sm_*.h",
    "vector_functions.h",
)
HIP_HEADERS = ("hip_runtime.h", "hip_fp16.h", "hip_bf16.h", "hip_fp8.h", "hip_fp6.h", "hip_fp4.h")

COMMENT_OR_DIRECTIVE = re.compile(r"/\*.*?\*/|//[^\n]*|^[ \t]*#(?:\\\n|[^\n])*", re.DOTALL | re.MULTILINE)
# The headers hide `__device__` behind a macro of their own, such as `__SM_61_INTRINSICS_DECL__`.
DECLARATION = re.compile(
    r"(?:__device__|\b_\w+_DECL_*|\b_CUDA_\w+_QUALIFIER)\b[^;{}()]*?(?<!operator)[\s*]"
    r"(?P<name>\w+)\s*\((?P<parameters>[^(){};]*)\)"
)
ATTRIBUTE = re.compile(r'(?:__attribute__|__declspec|\w*DEPRECATED\w*)\s*\((?:"[^"]*"|\([^()]*\)|[^()"])*\)')
# Helpers of the headers themselves, which no program calls.
INTERNAL = re.compile(r"_[A-Za-z]\w*|__[A-Z_]+|__(cmath|cuda|libcpp|pow_|u128)\w*|\w+_impl")
TYPE_WORDS = frozenset({"char", "const", "double", "float", "int", "long", "short", "unsigned", "void"})


class Overload(NamedTuple):
    name: str
    types: tuple[str, ...]


def parameter_type(parameter: str) -> str:
    words = re.findall(r"[\w:]+|[*&]", parameter.partition("=")[0])
    named = len(words) > 1 and words[-1] not in TYPE_WORDS and words[-1].isidentifier()
    return " ".join(word for word in (words[:-1] if named else words) if word != "enum")


def declared_overloads(include: Path) -> Iterator[Overload]:
    for header in (path for pattern in CUDA_HEADERS for path in include.glob(pattern)):
        text = ATTRIBUTE.sub("", COMMENT_OR_DIRECTIVE.sub("", header.read_text(errors="replace")))
        for match in DECLARATION.finditer(text):
            if INTERNAL.fullmatch(match["name"]):
                continue
            types = (parameter_type(parameter) for parameter in match["parameters"].split(","))
            yield Overload(match["name"], tuple(each for each in types if each not in ("", "void")))


def probe(number: int, overload: Overload) -> str:
    """A function on one line, so that an error's line number names the overload."""
    arguments = [f"a{index}" for index in range(len(overload.types))]
    # HIP wants a 64-bit lane mask. That hazard has its own rule and would hide everything else here.
    masked = overload.name.endswith("_sync") or overload.name == "__syncwarp"
    types = ("unsigned long long", *overload.types[1:]) if masked else overload.types
    parameters = ", ".join(f"{kind} {argument}" for kind, argument in zip(types, arguments, strict=True))
    return f"__device__ void probe{number}({parameters}) {{ {overload.name}({', '.join(arguments)}); }}\n"


def failing(overloads: list[Overload], hipify: str, compiler: str) -> set[Overload]:
    with tempfile.TemporaryDirectory() as folder:
        cuda, hip = Path(folder, "probes.cu"), Path(folder, "probes.hip")
        cuda.write_text("".join(probe(number, overload) for number, overload in enumerate(overloads)))
        converted = subprocess.run(
            [hipify, "-quiet-warnings", str(cuda)], capture_output=True, text=True, check=True
        ).stdout
        includes = (f"#if __has_include(<hip/{h}>)\n#include <hip/{h}>\n#endif\n" for h in HIP_HEADERS)
        hip.write_text("".join(includes) + "#line 1\n" + converted[converted.index("__device__") :])
        errors = subprocess.run(
            [*shlex.split(compiler), "-ferror-limit=0", "-fno-spell-checking", str(hip)],
            capture_output=True,
            text=True,
            check=False,
        ).stderr
    if "fatal error" in errors:
        raise SystemExit(f"The compiler stopped early:\n{errors[-2000:]}")
    # An error inside a template or macro is reported in HIP's header, with a note on the probe.
    lines = re.findall(r"probes\.hip:(\d+):\d+: (?:error|note: in instantiation)", errors)
    return {overloads[int(line) - 1] for line in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("include", type=Path, help="CUDA's include folder")
    parser.add_argument("hipify", help="the hipify-perl script")
    parser.add_argument("compiler", help="a clang-based command that compiles the HIP file put after it")
    options = parser.parse_args()

    overloads = sorted(set(declared_overloads(options.include)))
    if not overloads:
        parser.error(f"{options.include} holds no CUDA device headers")
    failed = failing(overloads, options.hipify, options.compiler)
    by_name: dict[str, list[Overload]] = defaultdict(list)
    for overload in overloads:
        by_name[overload.name].append(overload)
    for name, group in by_name.items():
        broken = [f"({', '.join(each.types)})" for each in group if each in failed]
        if len(broken) == len(group):
            print(f"{name}\tmissing")
        elif broken:
            print(f"{name}\toverloads\t{' '.join(broken)}")


if __name__ == "__main__":
    main()
