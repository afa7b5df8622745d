"""The part of the census that cannot be run: ROCm's runtime source, and the names that HIP's headers take."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

_HIP_HEADERS = ("hip/hip_runtime.h", "hip/hip_fp16.h", "hip/hip_complex.h")
_CUDA_HEADERS = ("cuda.h", "cuda_fp16.h", "cuComplex.h", "mma.h")
_OWN_PREFIX = re.compile(r"_*(hip|amd|ocml|ockl|llvm|clang|builtin)\w*|\w+_H_*", re.I)
"""No project takes such a name by chance."""
_ERRORS = {"hipErrorNotSupported", "hipErrorContextAlreadyInUse"}
_DECLARATION = re.compile(
    r"^[|`]-(\w+)Decl .*?[>\d] (?:\w+ )*?(?:col|line)[:\d]+ (?:used |referenced )?(.*)", re.M
)
_NUMBER = r"(?:unsigned|char|short|int|long|float|double| )+\*?"


def failing_calls(sources: Path) -> set[str]:
    """HIP's functions that return no success. `sources` is hipamd/src of ROCm/clr."""
    found = set()
    for path in sources.glob("*.cpp"):
        text = path.read_text(errors="replace")
        for name, body in re.findall(r"^hipError_t\s+(hip\w+)\s*\([^{;]*\{(.*?)^\}", text, re.M | re.S):
            returned = set(re.findall(r"(?:HIP_RETURN\w*\s*\(|return )\s*(\w+)", body))
            others = [each for each in returned - _ERRORS if not each.startswith("hipErrorInvalid")]
            if returned & _ERRORS and not others and not re.search(r"\*\w+ =|\] =", body):
                found.add(name)
    return found


def _run(compiler: str, options: str, text: str) -> subprocess.CompletedProcess:
    command = [compiler, *options.split(), "/dev/stdin"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def _includes(headers: Iterable[str]) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


def _hipcc(options: str, text: str = "", side: str = "--cuda-device-only") -> subprocess.CompletedProcess:
    common = f"--offload-arch=gfx942 {side} -fno-color-diagnostics -x hip"
    return _run(os.environ["HIPEST_HIPCC"], f"{common} {options}", _includes(_HIP_HEADERS) + text)


def _in_hips_files(preprocessed: str) -> str:
    parts = re.findall(r'^# \d+ "([^"]*)".*\n((?:(?!# \d).*\n)*)', preprocessed, re.M)
    return "".join(code for file, code in parts if re.search("/hip/|__clang_(hip|cuda)", file))


def _cudas_words() -> set[str]:
    command = ["nvcc", "-E", "-Xcompiler", "-dD", *(f"--pre-include={each}" for each in _CUDA_HEADERS)]
    text = subprocess.run(
        [*command, "-x", "cu", os.devnull], capture_output=True, text=True, check=True
    ).stdout
    return set(re.findall(r"\w+", text))


def taken_names() -> tuple[set[str], set[str], set[str]]:
    """What HIP's headers take and CUDA's do not: macros, global names, and the signatures of functions."""
    cudas, text = _cudas_words(), _in_hips_files(_hipcc("-E -dD").stdout)
    words = {word for word in re.findall(r"[A-Za-z_]\w*", text) if not _OWN_PREFIX.fullmatch(word)} - cudas
    macros = set(re.findall(r"^#define (\w+)", _hipcc("-E -dM").stdout, re.M))
    macros &= words & set(re.findall(r"^#define (\w+)", text, re.M))
    names, signatures = _builtins(), set()
    for kind, rest in _DECLARATION.findall(_hipcc("-fsyntax-only -Xclang -ast-dump").stdout):
        name = re.sub(r"^(implicit |struct |union |class )*", "", rest).partition(" ")[0]
        parameters = re.search(rf"'[^(']*\(((?:{_NUMBER},?)*)\)", rest)
        if name not in words or re.search(rf"^{name} '{_NUMBER}'", rest):
            continue  # a project's own alias for a number is the same one
        if kind == "Function" and parameters:
            signatures.add(f"{name}({parameters[1].replace(' *', '*').replace('unsigned int', 'unsigned')})")
        elif not kind.startswith(("Function", "Namespace")):
            names.add(name)
    return macros, names, signatures


def _builtins() -> set[str]:
    """x86's intrinsics that clang has built in, so that they cannot be defined."""
    words = set(re.findall(r"\b_\w+(?=\()", _hipcc("-E -dD", "#include <x86intrin.h>\n").stdout))
    words = {word for word in words if re.match("_mm_|__rd|_[a-z]+$", word)}
    tests = "".join(f'#if __has_builtin({word})\n"built in {word}"\n#endif\n' for word in sorted(words))
    return (
        set(re.findall(r'"built in (\w+)"', _hipcc("-E", tests, "--cuda-host-only").stdout)) - _cudas_words()
    )
