"""What `hipest fix` writes, given to the real nvcc and hipcc."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SAMPLES = HERE.parents[1] / "sample_projects"
AMD_BUILD = ["-x", "hip", "-Ihip_compat", "-include", "hip_compat/hip_compat.h", "-O0", "-w"]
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
        cwd=fix.root,
    )
    assert b"amdhsa--gfx942" in (fix.root / "heat_solver").read_bytes()


def test_the_warp_sample_links_once_the_sites_that_are_left_are_ported(fix, run, tool):
    left = {site.file for site in fix(sample("warp_kernels")).after.sites if site.verdict == "manual"}
    assert left == {"src/rescore.cu"}  # WMMA
    (fix.root / "src/rescore.cu").write_text(
        '#include "search.h"\nvoid rescore(const half*, const half*, const int*, int, float*) {}'
    )
    run(
        tool("make"),
        "USE_HIP=1",
        "HIP_ARCH=gfx1100",
        f"HIPCC={tool('hipcc')}",
        cwd=fix.root,
    )
    assert b"amdhsa--gfx1100" in (fix.root / "warp_kernels").read_bytes()


def test_textures_ptx_and_intrinsics_compile_for_both_gpus_and_for_the_host(fix, run, tool):
    """wavesim stops before the code generator, and never runs a host compiler."""
    names = ("textures", "ptx", "missing-intrinsics", "driver-copies")
    fix({f"{name}.cu": (HERE.parent / f"runs/{name}.cu").read_bytes() for name in names} | {"host.cpp": ""})
    for name in names:
        run(tool("hipcc"), *BOTH, *AMD_BUILD, "-c", f"{name}.cu", cwd=fix.root)
    headers = Path(tool("hipcc")).parents[1] / "rocm/include"
    run(tool("g++"), "-std=c++14", f"-I{headers}", *AMD_BUILD[2:5], "-fsyntax-only", "host.cpp", cwd=fix.root)


def test_the_headers_add_no_warning_and_hide_none_of_the_projects(fix, run, tool):
    fix("""
        #include <cub/cub.cuh>
        #include <thrust/reduce.h>
        #include <cuComplex.h>
        #include <cuda_fp16.h>
        [[nodiscard]] int own();
        __global__ void k(half* y, char* c) { *c = char(*y) + (y[0] <= y[1]) + __shfl_sync(~0u, 1, 0); }
        float f(void* p, cuComplex z) { cudaFree(p); own(); return cuCabsf(z); }
    """)
    flags = [word for word in AMD_BUILD if word != "-w"]
    command = [tool("hipcc"), BOTH[0], *flags, "--cuda-host-only", "-fsyntax-only", "-Wall", "a.cu"]
    done = subprocess.run(command, cwd=fix.root, capture_output=True, text=True, check=True)
    assert re.findall(r"(\S+):\d+:\d+: warning: .*\[(.*)\]", done.stderr) == [("a.cu", "-Wunused-result")]


def test_an_uncached_load_of_halves_is_coherent(fix, run, tool):
    fix("#include <cuda_fp16.h>\n__global__ void k(half2* y) { y[1] = __ldcg(y); }\n")
    options = ["-O2", "--cuda-device-only", "-S", "-o", "-"]
    assert re.search(
        "load_dword .* sc0 sc1", run(tool("hipcc"), BOTH[0], *AMD_BUILD, *options, "a.cu", cwd=fix.root)
    )


def test_a_project_may_define_the_cycle_counter_or_use_the_compilers(fix, run, tool):
    use = "unsigned long long now() { return __rdtsc(); }\n__global__ void k() {}\n"
    fix(
        {
            "a.cu": f"static unsigned long long __rdtsc() {{ return 7; }}\n{use}",
            "b.cu": f"#include <x86intrin.h>\n{use}",
        }
    )
    assert fix.left() == []
    run(tool("hipcc"), BOTH[0], *AMD_BUILD, "--cuda-host-only", "-fsyntax-only", "a.cu", "b.cu", cwd=fix.root)
