# Written by `hipest fix`.
# The AMD build for PyTorch:  PYTORCH_ROCM_ARCH=gfx942 pip install --no-build-isolation .
"""With a ROCm build of PyTorch, gives each CUDAExtension the headers here, and hipcc's options for nvcc's.

setup.py runs this before it imports CUDAExtension. With any other build of PyTorch, it does nothing.
"""

import subprocess
from pathlib import Path

import torch
from torch.utils import cpp_extension

FOLDER = Path(__file__).resolve().parent
HEADERS = [f"-I{FOLDER}", "-include", str(FOLDER / "hip_compat.h")]
for_cuda = cpp_extension.CUDAExtension


def translated(options):
    command = ["bash", FOLDER / "nvcc.sh", "--translate", *options]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\0")[:-1]


def rocm_libraries(names):
    rows = (line.split() for line in (FOLDER / "toolkit.txt").read_text().splitlines())
    counterparts = {name: row[2:] for row in rows if row[:1] == ["library"] for name in row[1].split(",")}
    needed = [line for line in (FOLDER / "libraries.txt").read_text().splitlines() if line[:1].isalpha()]
    return [rocm for name in names for rocm in counterparts.get(name, [name])] + needed


def for_rocm(name, sources, *args, **settings):
    given = settings.get("extra_compile_args") or []
    options = dict(given) if isinstance(given, dict) else {"cxx": given, "nvcc": given}
    options["cxx"] = [*HEADERS, *options.get("cxx", [])]
    options["nvcc"] = [*HEADERS, *translated(options.get("nvcc", []))]
    link_options = settings.get("extra_link_args") or []
    linked = [*(settings.get("libraries") or []), *(word[2:] for word in link_options if word[:2] == "-l")]
    settings["extra_compile_args"] = options
    settings["extra_link_args"] = [word for word in link_options if word[:2] != "-l"]
    settings["libraries"] = rocm_libraries(linked)
    return for_cuda(name, sources, *args, **settings)


if torch.version.hip:
    cpp_extension.CUDAExtension = for_rocm
