"""What `hipest fix` writes, given to the real nvcc and hipcc."""

import os
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SAMPLES = HERE.parents[1] / "sample_projects"
AMD_BUILD = ["-x", "hip", "-Ihip_compat", "-include", "hip_compat/hip_compat.h", "-O0", "-w"]
# So that a ROCm without its driver libraries will do.
LINKING = "-Wl,--allow-shlib-undefined"
BOTH = ["--offload-arch=gfx942", "--offload-arch=gfx1100"]


def sample(name):
    return {
        str(p.relative_to(SAMPLES / name)): p.read_bytes() for p in (SAMPLES / name).rglob("*") if p.is_file()
    }


@pytest.mark.parametrize("macros", [[], ["-DBY_REGISTER"]])
def test_nvcc_gives_the_same_ptx_after_every_kind_of_edit(fix, write, run, tool, macros):
    def ptx(root):
        run(tool("nvcc"), "-ptx", "-arch=sm_80", *macros, "edited.cu", cwd=root)
        return (root / "edited.ptx").read_bytes()

    before = ptx(write({"edited.cu": (HERE / "edited.cu").read_bytes()}))
    planned = fix(unsafe=True)
    made = {cure for site in planned.before.sites for cure in site.cures}
    assert {"ptx-twin", "keep-own-definition", "add-typename", "add-template", "repeat-attributes"} <= made
    assert {"add-this", "pass-old-version-test", "pass-architecture-test"} <= made
    assert ptx(fix.root) == before and b"__assertfail" in before


def test_the_shims_and_edits_compile_for_both_wave_sizes(fix, run, tool):
    files = {name: (HERE / name).read_bytes() for name in ("shims.cu", "edited.cu")}
    fix(files | {"all.cu": '#include "shims.cu"\n#include "edited.cu"\n'}, unsafe=True)
    run(tool("hipcc"), *BOTH, *AMD_BUILD, "-DBY_REGISTER", "-c", "all.cu", cwd=fix.root)


def test_calls_go_to_the_projects_own_operator(fix, run, tool):
    fix("__host__ __device__ constexpr int operator*(const float2&, const float2&) { return 7; }\n"
        "__global__ void k(float2 a, float2 b) { static_assert(sizeof(a * b) == sizeof(int)); cudaStream_t s; a * b; }\n")  # fmt: skip
    assert "HIP_COMPAT_OWN operator*" in fix.text("a.cu")
    run(tool("hipcc"), BOTH[0], *AMD_BUILD, "--cuda-device-only", "-fsyntax-only", "a.cu", cwd=fix.root)


def test_the_warp_layer_compiles_beside_hipcub_and_rocthrust(fix, run, tool):
    extra = b"""
    #include <thrust/system/cuda/execution_policy.h>
    static_assert(std::is_same<cub::WarpReduce<int>, cub::WarpReduce<int, 32>>::value, "a whole wavefront");
    static_assert(sizeof(cub::WarpExchange<int, 4>::TempStorage) < 64 * 4 * sizeof(int), "a whole wavefront");
    static_assert(cub::WarpMask<32>(1) == ~0u && cub::WarpMask<8>(3) == 0xff000000 && cub::WarpMask<3>(1) == 7);
    __device__ dim3 place() { return cooperative_groups::this_grid().thread_index(); }
    auto policy(cudaStream_t stream) { CubDebugExit(cudaSuccess); return thrust::cuda::par.on(stream); }
    """
    fix({"a.cu": (HERE.parent / "runs/warp-layer.cu").read_bytes() + extra})
    run(tool("hipcc"), BOTH[0], *AMD_BUILD, "--cuda-device-only", "-c", "a.cu", cwd=fix.root)


def test_a_sample_links_through_its_makefile(fix, run, tool):
    cuda_build = run(tool("make"), "-n", "-B", cwd=SAMPLES / "heat_solver")
    assert fix(sample("heat_solver")).after.summary.minutes == 0
    assert run("make", "-n", cwd=fix.root) == cuda_build
    run(
        "make",
        "USE_HIP=1",
        "HIP_ARCH=gfx942",
        f"HIPCC={tool('hipcc')}",
        f"HIPFLAGS=-O0 {LINKING}",
        cwd=fix.root,
    )
    assert b"amdhsa--gfx942" in (fix.root / "heat_solver").read_bytes()


def test_the_warp_sample_links_once_the_sites_that_are_left_are_ported(fix, run, tool):
    left = {site.file for site in fix(sample("warp_kernels")).after.sites if site.verdict == "manual"}
    assert left == {"src/rescore.cu", "src/quantize.cu"}  # WMMA, and PTX with no twin
    (fix.root / "src/rescore.cu").write_text(
        '#include "search.h"\nvoid rescore(const half*, const half*, const int*, int, float*) {}'
    )
    (fix.root / "src/quantize.cu").write_text(
        re.sub(r"asm\(.*", "rounded = __float2int_rn(value);", fix.text("src/quantize.cu"))
    )
    run(
        tool("make"),
        "USE_HIP=1",
        "HIP_ARCH=gfx1100",
        f"HIPCC={tool('hipcc')}",
        f"HIPFLAGS=-O0 {LINKING}",
        cwd=fix.root,
    )
    assert b"amdhsa--gfx1100" in (fix.root / "warp_kernels").read_bytes()


def test_a_cmake_project_links_with_a_subfolder_a_host_source_and_separable_code(fix, run, tool):
    fix({
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            project(demo LANGUAGES CXX CUDA)
            find_package(CUDAToolkit REQUIRED)
            add_subdirectory(kernels)
            add_executable(demo main.cpp)
            target_link_libraries(demo PRIVATE kernels CUDA::cudart)
            """,
        "main.cpp": "#include <cuda_runtime.h>\nvoid go();\nint main() { cudaDeviceProp p; go(); return cudaGetDeviceProperties(&p, 0); }",
        "kernels/CMakeLists.txt": """
            add_library(kernels STATIC go.cu vote.cu)
            target_compile_features(kernels PRIVATE cuda_std_17)
            target_compile_options(kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
            set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
            """,
        "kernels/go.cu": "__device__ int vote();\n__global__ void k(int* p) { *p = vote(); }\nvoid go() { k<<<1, 32>>>(0); }",
        "kernels/vote.cu": "__device__ int vote() { return __ballot_sync(0xffffffff, 1); }",
    })  # fmt: skip
    options = [
        "-DUSE_HIP=ON",
        "-DHIP_ARCH=gfx942",
        f"-DHIPCC={tool('hipcc')}",
        "-DCMAKE_CXX_COMPILER_WORKS=ON",
    ]
    headers = run(
        tool("hipcc"),
        BOTH[0],
        "-x",
        "hip",
        "-M",
        "-include",
        "hip/hip_version.h",
        "--cuda-host-only",
        os.devnull,
    )
    options += [f"-DCMAKE_EXE_LINKER_FLAGS={LINKING}"]
    options += ["-DHIP_INCLUDE_DIR=" + re.search(r"(\S+)/hip/hip_version.h", headers)[1]]
    run(tool("cmake"), "-B", "build", *options, cwd=fix.root)
    run("cmake", "--build", "build", cwd=fix.root)
    assert b"amdhsa--gfx942" in (fix.root / "build/demo").read_bytes()


def test_nvccs_options_become_hipccs(fix, run, tool):
    fix({"a.cu": "#include <cublas_v2.h>\n", "Makefile": "NVCC = nvcc\n"})
    words = "-gencode arch=compute_80,code=sm_80 --use_fast_math -Xcompiler -fPIC,-Wall -std=c++14 -rdc=true"
    given = [*words.split(), "-DNAME=a b", "-o", "my program", "a.cu", "b.cpp", "c.o", "-lcublas", "-lm"]
    how = {
        "cwd": fix.root,
        "env": os.environ | {"HIPCC": "printf [%s]", "HIP_ARCH": "gfx942", "ROCM_PATH": "/rocm"},
    }
    assert run(tool("sh"), "hip_compat/nvcc.sh", *given, **how) == (
        "[-Ihip_compat][-Wno-unused-command-line-argument][-fgpu-rdc][--offload-arch=gfx942][-include]"
        "[hip_compat/hip_compat.h][-fPIC][-Wall][-std=c++17][-DNAME=a b][-o][my program][-x][hip][a.cu][-x][none]"
        "[-x][c++][b.cpp][-x][none][c.o][-lm][--hip-link][-L/rocm/lib][-lhipblas]"
    )
