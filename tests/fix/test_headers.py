"""What the headers hold, how they grow, and what a scan makes of them."""

import pytest

from hipest.errors import HipestError
from hipest.rules.load import load_rules

ALLOCATES = "#include <cuda_runtime.h>\nvoid f(void** p) { cudaMalloc(p, 4); }  // not cudaFree\n"
SUMS = """
__device__ float sum(float v) {
  for (int d = 16; d; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
  return v;
}
"""


def test_every_cure_names_rules_that_exist():
    rules = load_rules()
    assert {
        rule for cure in (*rules.fixes.shim, *rules.fixes.edit) for rule in cure.rules
    } <= rules.rules.keys()


def test_the_header_holds_only_what_the_project_uses(fix):
    planned = fix(ALLOCATES)
    assert [change.path for change in planned.changes] == [
        "hip_compat/cuda_runtime.h",
        "hip_compat/hip_compat.h",
    ]
    assert "#define cudaMalloc hipMalloc\n" in fix.text()
    assert "cudaFree" not in fix.text() and "warp" not in fix.text()


def test_a_project_with_nothing_to_cure_gets_no_folder(fix):
    assert fix('__device__ void f() { asm("wgmma.fence.sync.aligned;"); }').changes == []


def test_the_scan_afterwards_costs_what_the_scan_before_said(fix):
    before = fix({"a.cu": ALLOCATES + SUMS, "b.cu": "#include <nvml.h>\nvoid g() { nvmlInit(); }"}).before
    after = fix.rescan()
    assert 0 < after.summary.minutes == before.summary.after_fix_minutes < before.summary.minutes
    assert [site.rule == "fixed" for site in after.sites] == [site.fixable for site in before.sites]
    assert [file.path for file in after.files] == ["a.cu", "b.cu"]


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("__global__ void k(int* l) { while (atomicCAS(l, 0, 1) != 0); atomicExch(l, 0); }", "spin-lock"),
        (
            "__global__ void k(int* y) { int warp = threadIdx.x / warpSize;\n"
            "  if (warp == 0) { *y = 1; __syncthreads(); } else { __syncthreads(); y[warp] = *y; } }",
            "divergent-barrier",
        ),
        ("__global__ void k(int n) { __shared__ volatile int turn; while (turn != n) {} }", "warp-wait"),
        (
            "void f(cudaMipmappedArray_t* a, cudaExtent e) { cudaMallocMipmappedArray(a, 0, e, 2, 0); }",
            "texture-creation",
        ),
        (
            "void f(void* k) { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 98304); }",
            "shared-memory-limit",
        ),
        (
            "void f(cudaGraph_t g, cudaGraphNode_t* n, void* e) { cudaGraphAddDependencies(g, n, n, e, 1); }",
            "graph-edge-data",
        ),
    ],
)
def test_what_an_alias_does_not_make_right_stays_manual(fix, code, rule):
    fix(ALLOCATES + SUMS + code)
    assert fix.left() == [rule]


def test_lanes_that_meet_from_two_branches_stay_manual(fix):
    fix("__device__ void f(int& v) {\n if (threadIdx.x & 1) v = __shfl_sync(~0u, v, 0);\n"
        " else v = __shfl_sync(~0u, -v, 1); }" + SUMS)  # fmt: skip
    assert fix.left() == ["lanes-meet-across-branches"] * 2


def test_a_tile_of_64_becomes_work_once_the_layer_is_there(fix):
    code = "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;\n"
    fix(code + "__global__ void k() { cg::tiled_partition<64>(cg::this_thread_block()).sync(); }")
    assert fix.left() == ["tile-over-32"]


def test_kernel_code_in_a_string_is_compiled_without_the_header(fix):
    fix(
        ALLOCATES
        + SUMS
        + 'auto source = R"(extern "C" __global__ void k(int* p) { *p = __shfl_sync(0xffffffff, *p, 0); })";'
    )
    assert fix.left() == ["narrow-mask"]


def test_a_second_run_changes_nothing(fix):
    fix(
        {
            "a.cu": "#include <cub/cub.cuh>\n#include <cuda_bf16.h>\n" + ALLOCATES + SUMS,
            "Makefile": "NVCC = nvcc\n",
        }
    )
    assert fix().changes == []


def test_new_code_adds_only_what_is_new_and_keeps_the_users_changes(fix):
    fix(ALLOCATES)
    theirs = fix.text().replace("cudaMalloc hipMalloc", "cudaMalloc pool_malloc") + "// ours\n"
    (fix.root / "hip_compat/hip_compat.h").write_bytes(theirs.replace("\n", "\r\n").encode())
    (fix.root / "b.cu").write_text(SUMS + "void g(void* p) { cudaFree(p); }")
    assert {"hipify", "narrow-mask"} <= set(fix.left())

    fix()
    lines = iter(fix.text().splitlines())
    assert all(line in lines for line in theirs.splitlines())  # in their order
    assert "cudaMalloc hipMalloc" not in fix.text()
    assert (
        fix.text().index("[warp-layer]")
        < fix.text().index("[runtime]")
        < fix.text().index("cudaFree hipFree")
    )
    assert b"\n" not in (fix.root / "hip_compat/hip_compat.h").read_bytes().replace(b"\r\n", b"")
    assert fix.left() == []


def test_an_overload_cures_nothing_without_its_alias(fix):
    fix("void f(void (*k)()) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }")
    (fix.root / "b.cu").write_text("void g(void (*k)()) { cudaFuncGetAttributes(nullptr, k); }")
    assert fix.left() == ["hipify"]


def test_a_shim_that_the_user_empties_cures_nothing(fix):
    fix("__global__ void k() { __trap(); }")
    (fix.root / "hip_compat/hip_compat.h").write_text(fix.text().partition("#ifdef __HIP__")[0])
    assert fix.left() == ["device-trap"]
    (fix.root / "hip_compat/hip_compat.h").write_text(fix.text() + "#ifdef __HIP__\n#endif\n")
    assert fix.left() == ["device-trap"]


def test_the_layer_counts_only_with_the_parts_that_new_code_needs(fix):
    fix(SUMS)
    (fix.root / "b.cu").write_text("__device__ int first(int v) { return __shfl(v, 0); }")
    assert "narrow-mask" in fix.left()
    fix()
    assert fix.left() == [] and "[maskless-warp-calls]" in fix.text()


@pytest.mark.parametrize(
    "for_amd",
    [
        "#ifdef __HIP_PLATFORM_AMD__\n#define WARP_SIZE 64\n#else\n#define WARP_SIZE 32\n#endif\n",
        "#ifndef __HIP_PLATFORM_AMD__\n#else\n__device__ auto vote(int p) { return __ballot(p); }\n#endif\n",
        "#include <hipcub/hipcub.hpp>\n",
        "#include <hip/hip_runtime.h>\n__device__ int lane() { return threadIdx.x % warpSize; }\n",
    ],
)
def test_code_written_for_64_lanes_keeps_the_layer_out(fix, for_amd):
    planned = fix({"a.cu": "#include <cooperative_groups.h>\n" + ALLOCATES + SUMS, "amd.cu": for_amd})
    assert [hint.file for hint in planned.before.hints if hint.kind == "fix"] == ["amd.cu"]
    assert "warp" not in fix.text() and "hip/hip_cooperative_groups.h" in fix.text(
        "hip_compat/cooperative_groups.h"
    )
    assert "narrow-mask" in fix.left()


def test_a_header_that_the_project_owns_is_not_shadowed(fix):
    fix({"a.cu": '#include "vector_types.h"\n' + ALLOCATES, "inc/vector_types.h": "struct V {};"})
    assert not (fix.root / "hip_compat/vector_types.h").exists()


def test_headers_outside_the_folder_get_their_aliases(fix, tmp_path):
    (tmp_path / "check.h").write_text("#include <cuda_fp16.h>\ninline void check() { cudaGetLastError(); }")
    fix('#include "../check.h"\n' + ALLOCATES)
    assert "cudaGetLastError hipGetLastError" in fix.text() and (fix.root / "hip_compat/cuda_fp16.h").exists()


def test_a_header_of_the_same_name_that_the_user_wrote_is_refused(fix):
    with pytest.raises(HipestError, match="was not written by hipest fix"):
        fix({"a.cu": ALLOCATES, "hip_compat/hip_compat.h": "// ours\n"})


def test_rules_can_be_chosen(fix):
    fix(ALLOCATES + SUMS + "__global__ void k() { __trap(); }", rules=["device-trap"])
    assert set(fix.left()) == {"hipify", "narrow-mask", "shuffle-loop"}
    fix(skipped_rules=["narrow-mask"])
    assert set(fix.left()) == {"narrow-mask", "shuffle-loop"}


def test_a_component_can_be_chosen(fix):
    main = "int main() { cudaDeviceSynchronize(); }"
    build = "project(p CUDA)\nadd_executable(p src/main.cu)\nadd_executable(t tests/test_a.cu)\n"
    files = {
        "src/main.cu": main,
        "tests/test_a.cu": "int main() { cudaDeviceReset(); }",
        "CMakeLists.txt": build,
    }
    sites = fix(files, rules=["device-trap"]).before.sites
    fix(components=[sites[0].component])
    assert [site.rule for site in fix.rescan().sites] == ["fixed", "hipify"]
    with pytest.raises(HipestError, match="no component is called nothing"):
        fix(components=["nothing"])


def test_users_can_add_shims(fix, tmp_path):
    (tmp_path / "ours.toml").write_text(
        '[[shim]]\nid = "sleep"\nwhy = "We only back off."\nsource = "us"\nrules = ["nanosleep"]\n'
        'names = ["__nanosleep"]\ncode = "#define __nanosleep(n) __builtin_amdgcn_s_sleep(1)"\n'
    )
    fix("__global__ void k() { __nanosleep(9); }", {"rules": [str(tmp_path / "ours.toml")]})
    assert (
        "// [sleep] We only back off.\n#ifdef __HIP__\n#define __nanosleep" in fix.text() and fix.left() == []
    )


@pytest.mark.parametrize("field", ['needs = ["nothing"]', 'file = "../outside.h"'])
def test_a_bad_shim_is_refused(tmp_path, field):
    (tmp_path / "ours.toml").write_text(f'[[shim]]\nid = "s"\nwhy = ""\nsource = ""\n{field}\n')
    with pytest.raises(HipestError, match=r"nothing|\$\.file"):
        load_rules([tmp_path / "ours.toml"])


def test_an_extension_gets_only_what_pytorch_leaves(fix):
    code = (
        "#include <cuda_bf16.h>\n"
        + ALLOCATES
        + SUMS
        + "__device__ auto two() { return __float2bfloat162_rn(2); }"
    )
    planned = fix(code, {"route": "pytorch"})
    assert "cudaMalloc" not in fix.text() and not (fix.root / "hip_compat/cuda_runtime.h").exists()
    assert "[warp-layer]" in fix.text() and fix.text().endswith("#include <cuda_bf16.h>\n")
    assert set(fix.left()) == {"pytorch"} and "setup.py" in planned.advice[0]


def test_pytorchs_own_warp_size_keeps_the_layer_out(fix):
    fix(SUMS + "__device__ int lane() { return threadIdx.x % C10_WARP_SIZE; }", {"route": "pytorch"})
    assert "narrow-mask" in fix.left()


@pytest.mark.parametrize("own", ["#define cublasHandle_t int", "typedef void* cublasHandle_t;"])
def test_a_name_that_the_project_stands_in_for_comes_with_its_librarys_header(fix, own):
    fix(f"#ifdef BLAS\n#include <cublas_v2.h>\n#else\n{own}\n#endif\ncublasHandle_t h;\ncudaStream_t s;\n")
    assert "cublasHandle_t" not in fix.text() and fix.left() == []
    assert "#define cublasHandle_t hipblasHandle_t" in fix.text("hip_compat/cublas_v2.h")


@pytest.mark.parametrize(
    ("copy", "include", "is_replaced"),
    [
        ("ext/cub/", "<cub/cub.cuh>", True),
        ("ext/cub/", '"cub/cub.cuh"', True),
        ("ext/cub/", '"ext/cub/cub.cuh"', False),
        ("ext/cub/", "<cub.cuh>", False),
        ("cub/", '"cub/cub.cuh"', False),
    ],
)
def test_a_copy_of_a_library_must_give_way_to_rocms(fix, copy, include, is_replaced):
    code = f"#include {include}\n__global__ void k(int *x) {{ *x = cub::Sum()(1, 2); }}\n"
    after = fix({f"{copy}cub.cuh": "namespace cub { struct Sum {}; }\n", "a.cu": code}).after.summary
    assert (after.grade == "ported") == is_replaced
    assert is_replaced or after.manual_sites or f"includes the copy of CUB at {copy}" in after.grade_reason
