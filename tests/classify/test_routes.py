"""PyTorch's route. The expected names are what torch/utils/hipify of PyTorch 2.13.0 writes."""

import pytest

import hipest

SETUP = """
from torch.utils.cpp_extension import CUDAExtension
CUDAExtension("ext", ["a.cu"])
"""


@pytest.fixture
def extension(scan):
    return lambda code, **options: scan({"setup.py": SETUP, "a.cu": code}, **options)


def outcomes(result):
    return [(site.verdict, site.hip) for site in result.sites]


@pytest.mark.parametrize(
    ("include", "verdict", "hip"),
    [
        ("<ATen/cuda/CUDAContext.h>", "auto", "ATen/hip/HIPContext.h"),
        ("<ATen/native/cuda/Loops.cuh>", "auto", "ATen/native/hip/Loops.cuh"),
        ("<c10/cuda/CUDAGuard.h>", "auto", "c10/hip/HIPGuard.h"),
        ("<cuda.h>", "auto", "hip/hip_runtime.h"),
        ('"cuda.h"', "auto", "hip/hip_runtime.h"),
        ("<cuda_bf16.h>", "auto", "hip/hip_bf16.h"),
        ("<cub/device/device_radix_sort.cuh>", "auto", "hipcub/hipcub.hpp"),
        ("<cub/warp/warp_scan.cuh>", "manual", None),
        ("<thrust/system/cuda/execution_policy.h>", "auto", "thrust/system/hip/execution_policy.h"),
        ("<nccl.h>", "auto", "rccl/rccl.h"),
        ('"nccl.h"', "manual", None),
        ("<nvToolsExt.h>", "auto", "roctracer/roctx.h"),
        ("<nvtx3/nvToolsExt.h>", "manual", "nvtx3/roctracer/roctx.h"),
        ("<device_launch_parameters.h>", "manual", None),
        ("<cuda_fp8.h>", "manual", None),
        ("<cudnn.h>", "manual", None),
    ],
)
def test_headers(extension, include, verdict, hip):
    assert outcomes(extension(f"#include {include}\n")) == [(verdict, hip)]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("cudaFree(p);", [("auto", "hipFree")]),
        ('nvtxRangePushA("x");', [("auto", "roctxRangePushA")]),
        ("cub::BlockReduce<int, 64> r;", [("auto", "hipcub::BlockReduce")]),
        ("cub::WarpScan<int> s;", [("manual", None)]),
        ("int e = CUBLASLT_EPILOGUE_BGRADB;", [("manual", None)]),
        ("int f = CU_CTX_SCHED_SPIN;", [("review", "HIP_CTX_SCHED_SPIN")]),
        ("cudnnCreate(&h);", [("manual", "miopenCreate")]),
        ("at::cuda::getCurrentCUDAStream(); c10::cuda::CUDAGuard g(0); C10_CUDA_KERNEL_LAUNCH_CHECK();", []),
        ("k<<<1, 2>>>(p);", [("auto", None)]),
        ("k << <1, 2 >> > (p);", [("manual", None)]),
    ],
)
def test_names_and_launches(extension, statement, expected):
    assert outcomes(extension(f"void f(void* p) {{ {statement} }}\n")) == expected


def test_reasons_name_the_tool_that_converts(extension):
    result = extension(
        "#include <cuda_bf16.h>\nvoid f() { cudaFree(0); k<<<1, 1>>>(); cub::WarpScan<int> s; }"
    )
    assert [site.reason.split()[0] for site in result.sites] == ["PyTorch"] * 3 + ["PyTorch's"]
    assert "hipcub::WarpScan" in result.sites[-1].fix
    assert {site.rule for site in result.sites} == {rule.id for rule in result.rules}


def test_hazards_still_hold(extension):
    result = extension("__global__ void k(int* p) { *p = __shfl_sync(0xffffffff, *p, 0); __trap(); }")
    assert result.summary.manual_sites == 2


def test_a_later_release_does_not_cure_what_pytorch_leaves(extension):
    (site,) = extension("void f() { cub::WarpScan<int> s; }").sites
    assert site.cured_in is None


# At ROCm 7.0 only PyTorch converts cuda_bf16.h, so its verdict shows the route.
MIXED = {
    "setup.py": SETUP,
    "a.cu": '#include "shared.h"\nvoid f() { cudaFree(0); }\n',
    "shared.h": "#include <cuda_bf16.h>\n",
    "tool/main.cu": "#include <cuda_bf16.h>\n",
}


@pytest.mark.parametrize(
    ("route", "manual", "said"),
    [
        ("auto", ["tool/main.cu"], "2 of 3 files"),
        ("hipify", ["shared.h", "tool/main.cu"], "HIPIFY"),
        ("pytorch", [], "all 3"),
    ],
)
def test_only_the_extension_and_its_headers_take_the_route_unless_overridden(scan, route, manual, said):
    result = scan(MIXED, route=route, rocm="7.0")
    assert [site.file for site in result.sites if site.verdict == "manual"] == manual
    (hint,) = [hint for hint in result.hints if hint.kind == "route"]
    assert said in hint.message and "--route" in hint.message


TORCH_USER = "#include <torch/extension.h>\n#include <cuda_bf16.h>"


def test_torch_headers_alone_only_get_a_hint(scan):
    result = scan(TORCH_USER, rocm="7.0")
    assert outcomes(result) == [("manual", None)]
    assert "--route pytorch" in result.hints[0].message


def test_a_setup_script_above_the_scanned_folder_chooses_the_route(write):
    root = write({"setup.py": SETUP, "csrc/b.cu": TORCH_USER})
    assert outcomes(hipest.scan(root / "csrc", rocm="7.0")) == [("auto", "hip/hip_bf16.h")]


def test_a_header_that_plain_cuda_shares_is_not_guessed_onto_the_route(scan):
    shared = '\n#include "shared.h"'
    files = {"setup.py": SETUP, "a.cu": "", "b.cu": TORCH_USER + shared, "plain.cu": shared}
    result = scan({**files, "shared.h": "#include <cuda_bf16.h>"}, rocm="7.0")
    assert [(site.file, site.verdict) for site in result.sites] == [("b.cu", "auto"), ("shared.h", "manual")]


def test_a_program_is_no_part_of_an_extension(scan):
    result = scan({"setup.py": SETUP, "a.cu": "", "test.cu": TORCH_USER + "\nint main() {}"}, rocm="7.0")
    assert outcomes(result) == [("manual", None)]


def test_plain_cuda_gets_no_route_hint(scan):
    result = scan("void f() { cudaFree(0); }")
    assert [site.rule for site in result.sites] == ["hipify"]
    assert not result.hints
