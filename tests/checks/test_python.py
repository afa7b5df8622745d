"""Python that assumes NVIDIA."""

import json

import pytest

from marks import check


def test_cudas_version(scan):
    code = """
        import torch
        from packaging.version import Version
        from torch import version as v

        CUDA = torch.version.cuda
        print(f"CUDA {CUDA}", CUDA)  # expect: nothing
        new = Version(torch.version.cuda) >= Version("12")  # expect: python-cuda-version
        new = "12" <= v.cuda  # expect: manual
        def major():
            return CUDA[:2]  # expect: manual
        def guarded():
            if torch.version.hip:
                return 0
            return float(torch.version.cuda)  # expect: nothing
        a = torch.version.cuda and torch.version.cuda.startswith("12")  # expect: nothing
        b = float(torch.version.cuda) if torch.version.cuda else 0  # expect: nothing
        c = (torch.version.cuda or "0.0").split(".")  # expect: nothing
        d = torch.version.cuda == "12.4"  # expect: python-cuda-required
        try:
            e = float(torch.version.cuda)  # expect: review
        except TypeError:
            e = 0
        if torch.version.cuda is None:  # expect: python-cuda-required
            raise RuntimeError("no CUDA")
        """
    check(scan, {"a.py": code})


def test_compute_capability(scan):
    code = """
        import cupy, torch

        def capability():
            return torch.cuda.get_device_capability()
        def use_tma():
            return capability()[0] >= 9  # expect: python-capability
        def by_properties():
            props = torch.cuda.get_device_properties(0)
            number = props.major * 10 + props.minor
            many = props.multi_processor_count > 100  # expect: nothing
            return 80 <= number  # expect: python-capability
        def other_function(number):
            return number > 80  # expect: nothing
        def flag():
            major, minor = torch.cuda.get_device_capability()
            print(f"capability {major}.{minor}")  # expect: nothing
            return f"-arch=sm_{major}{minor}"  # expect: python-capability
        def guarded():
            return torch.cuda.get_device_capability() >= (9, 0) and not torch.version.hip  # expect: nothing
        old = int(cupy.cuda.Device().compute_capability) < 70  # expect: python-capability
        """
    check(scan, {"a.py": code, "b.py": "import sys\nnew = sys.version_info.major >= 3  # expect: nothing"})


def test_float8_hangs_on_the_target(scan):
    code = "import torch\nT = torch.float8_e5m2\nU = torch.float8_e4m3fnuz\ny = torch._scaled_mm(a, b)\n"
    found = {
        target: [
            (a.rule, a.line) for a in scan({"a.py": code}, target=target).advisories if "float8" in a.rule
        ]
        for target in ("gfx942", "gfx950", "gfx1100")
    }
    assert found == {
        "gfx942": [("python-float8", 2)],
        "gfx950": [],
        "gfx1100": [("python-float8-multiply", 4)],
    }


def test_libraries_and_tools_by_name(scan):
    code = """
        import ctypes, ctypes.util, os, subprocess
        from cffi import FFI

        for name in ("libcudart.so.12", "cudart64_12.dll"):
            runtime = ctypes.cdll.LoadLibrary(name)  # expect: manual
        path = ctypes.util.find_library("nvidia-ml")  # expect: manual
        blas = ctypes.CDLL(os.path.join(home(), "lib64", "libcublas.so"))  # expect: manual
        ffi = FFI()
        nccl = ffi.dlopen(f"libnccl.so.{major}")  # expect: manual
        zlib = ctypes.CDLL("libz.so.1")  # expect: nothing
        own = ctypes.CDLL("libcuda_ops.so")  # expect: nothing
        print("install libcuda.so.1")  # expect: nothing
        def load(file):
            return ctypes.CDLL(file)
        load("libnvrtc.so")  # expect: manual
        os.system("nvidia-smi -L")  # expect: manual
        try:
            driver = ctypes.CDLL("libcuda.so.1")  # expect: review
        except OSError:
            driver = None
        """
    check(scan, {"a.py": code})


def test_triton_kernels(scan):
    code = '''
        import triton
        import triton.language as tl

        PTX = """{ .reg .f32 t; ex2.approx.f32 $0, $1; }"""
        WARP = 32
        warp_size = 32  # expect: triton-warp-size

        @triton.autotune([triton.Config({}, num_warps=w) for w in (4, 32)], key=[])  # expect: review
        @triton.jit
        def kernel(x, IS_HIP: tl.constexpr):
            y = tl.inline_asm_elementwise(asm=PTX, constraints="=f,f", args=[x])  # expect: python-inline-ptx
            if IS_HIP:
                y = tl.exp2(x)
            else:
                y = tl.inline_asm_elementwise(PTX, "=f,f", [x])  # expect: nothing
            return tl.extra.cuda.smid()  # expect: triton-nvidia-only

        def run(x, num_warps):
            threads = WARP * num_warps  # expect: triton-warp-size
            kernel[(1,)](x, BLOCK=32, num_warps=8, num_ctas=1)  # expect: nothing
            kernel[(1,)](x, maxnreg=128)  # expect: triton-nvidia-only
            if triton.runtime.driver.active.get_current_target().backend == "cuda":
                kernel[(1,)](x, num_warps=32)  # expect: nothing
        '''
    result = check(scan, {"a.py": code})
    assert (result.summary.manual_sites, result.summary.grade) == (3, "kernel-work")
    assert [site.function for site in result.sites if site.symbol == "asm ex2.approx.f32"] == ["kernel"]


NUMBA = """
from numba import cuda

@cuda.jit
def total(v):
    t = cuda.threadIdx.x
    lane = t & 31  # expect: MARK
    rows = v.size // 32  # expect: nothing
    v[0] += cuda.shfl_down_sync(0xffffffff, v[t], 16)  # expect: numba-warp-operation
"""


def test_numba_kernels(scan):
    check(scan, {"a.py": NUMBA.replace("MARK", "numba-lanes")})
    check(scan, {"a.py": NUMBA.replace("MARK", "nothing")}, target="gfx1100")


def test_a_notebooks_lines_are_those_of_its_file(scan):
    cell = {"cell_type": "code", "source": NUMBA.splitlines(keepends=True)}
    text = json.dumps({"cells": [cell]}, indent=1)
    [site] = [site for site in scan({"a.ipynb": text}).sites if site.rule == "numba-warp-operation"]
    assert "shfl_down_sync" in text.splitlines()[site.line - 1]


@pytest.mark.parametrize(
    ("callers", "needs_edit"),
    [
        ("try:\n  cards()\nexcept OSError:\n  pass", False),
        ("def f():\n  cards()\ntry:\n  f()\nexcept OSError:\n  pass", False),
        ("try:\n  cards()\nexcept OSError:\n  pass\ncards()", True),
        ("def f():\n  cards()\n  f()", True),
        ("try:\n  cards()\nexcept KeyError:\n  pass", True),
        ("", True),
    ],
)
def test_a_failure_that_every_caller_catches_is_no_edit(scan, callers, needs_edit):
    code = f"import subprocess\ndef cards():\n  return subprocess.check_output(['nvidia-smi'])\n{callers}"
    assert [advisory.needs_edit for advisory in scan({"a.py": code}).advisories] == [needs_edit]


def test_a_setup_script_that_goes_on_without_nvcc_needs_an_edit(scan):
    code = "import subprocess\ntry:\n  subprocess.call(['nvcc', '-V'])\nexcept OSError:\n  modules = []\n"
    assert scan({"setup.py": code}).summary.setup_edits == 1
