"""What the grade `ported` rests on. Each project that lacks evidence stands beside one that has it."""

import subprocess

import pytest

from hipest.inputs.disk import DiskTree

HIP = "#include <hip/hip_runtime.h>\n"
KERNEL = "__global__ void scale(float *x) { *x *= 2; }\n"
LAUNCH = "void run(float *x) { scale<<<1, 1>>>(x); }\n"
CODE = HIP + KERNEL + LAUNCH
ALIASES = f"{HIP}#define cudaFree hipFree\n"
FREE = "void drop(void *p) { cudaFree(p); }\n"
HIPCC = "app: a.cu\n\thipcc a.cu -o app\n"
CMAKE = "project(p CXX)\nenable_language(HIP)\n%s\n"
AS_HIP = "set_source_files_properties(a.cu PROPERTIES LANGUAGE HIP)\n"


def said(result):
    """Nothing for a port; else why it is none."""
    summary = result.summary
    return "" if "ported" in (summary.grade, summary.first_port_grade) else summary.first_port_reason


def assert_missing(result, missing):
    assert missing in said(result) if missing else not said(result)


@pytest.mark.parametrize(
    ("build", "missing"),
    [
        ({}, ""),
        ({"Makefile": "docs:\n\tdoxygen"}, ""),
        ({"Makefile": HIPCC}, ""),
        ({"build/Makefile": "app:\n\thipcc ../a.cu"}, ""),
        ({"Makefile": "app: a.cu\n\tg++ -x c++ a.cu"}, "No setting of Makefile calls for AMD's compiler"),
        ({"BUILD.bazel": 'cc_library(srcs = ["a.cu"])'}, "No setting of BUILD.bazel"),
        ({"CMakeLists.txt": CMAKE % f"{AS_HIP}add_library(p a.cu)"}, ""),
        ({"CMakeLists.txt": CMAKE % "hip_add_library(p a.cu)"}, ""),
        ({"CMakeLists.txt": CMAKE % "add_library(p a.cu)"}, "does not give a.cu to AMD's compiler"),
        (
            {"Makefile": "app: a.cu\n\tnvcc a.cu\nprobe: b.hip\n\thipcc b.hip", "b.hip": CODE},
            "does not give a.cu",
        ),
        ({"Makefile": f"{HIPCC}more: gen.cu\n\thipcc gen.cu"}, "the missing gen.cu"),
        ({"Makefile": f"{HIPCC}more: g.hip\n\thipcc g.hip\ng.hip:\n\t./emit > $@"}, "the missing g.hip"),
    ],
)
def test_an_amd_build_must_compile_the_code(scan, build, missing):
    assert_missing(scan({"a.cu": CODE} | build), missing)


@pytest.mark.parametrize(
    ("given", "missing"), [("a.cu", ""), ("$(shell cat list)", "whether HIPIFY is given a.cu")]
)
def test_a_converter_must_be_known_to_get_the_file(scan, given, missing):
    makefile = f"amd:\n\thipify-perl -inplace {given}\n\thipcc a.cu"
    assert_missing(scan({"Makefile": makefile, "a.cu": KERNEL + FREE}), missing)


@pytest.mark.parametrize("build", [{}, {"Makefile": HIPCC}])
@pytest.mark.parametrize("code", [KERNEL + FREE, KERNEL, FREE])
def test_guards_that_leave_no_gpu_code(scan, build, code):
    result = scan({"a.cu": f"#if !defined(__HIPCC__)\n{code}#endif"} | build)
    assert said(result) and (result.summary.minutes or "compiles none of the GPU code" in said(result))


@pytest.mark.parametrize(
    ("more", "missing"),
    [
        ("static __device__ int lane() { return 0; }", ""),
        (
            "template <class T> __global__ void fill(T *x) { *x = 0; }",
            "hip/ops.hip lacks fill, of cuda/ops.cu",
        ),
        ("void reset(float *x) { cudaMemset(x, 0, 4); }", "lacks reset"),
    ],
)
def test_a_hip_copy_must_keep_up(scan, more, missing):
    files = {
        "Makefile": "app:\n\thipcc main.cpp hip/ops.hip",
        "main.cpp": "void reset(float *);\nint main() {}",
        "hip/ops.hip": CODE,
        "cuda/ops.cu": KERNEL + LAUNCH + more,
    }
    assert_missing(scan(files), missing)


@pytest.mark.parametrize(
    ("include", "more", "missing"),
    [
        ('"detail/reduce.hpp"', {}, "detail/reduce.hpp, which a.hip:1 includes, was not found"),
        ("<solver/reduce.h>", {"include/solver/other.h": ""}, "solver/reduce.h"),
        ("<zlib.h>", {}, ""),
        ("<far/scan.cuh>", {}, "far/scan.cuh"),
        ('"Eigen/Dense"', {}, ""),
        ('"viewer/mesh.h"', {"CMakeLists.txt": CMAKE % "find_package(Viewer)\nadd_library(p a.hip)"}, ""),
        ('"config.h"', {"config.h.in": ""}, ""),
        ('"util.h"', {"x/util.h": "", "y/util.h": ""}, ""),
    ],
)
def test_the_projects_headers_must_be_found(scan, include, more, missing):
    assert_missing(scan({"a.hip": f"#include {include}\n{CODE}"} | more), missing)


@pytest.mark.parametrize(
    ("files", "is_used"),
    [
        ({"Makefile": "app:\n\thipcc a.hip $(wildcard out/*.cu)"}, True),
        ({"Makefile": "app:\n\thipcc a.hip out/k.cu"}, True),
        ({"CMakeLists.txt": CMAKE % "file(GLOB_RECURSE S *.cu)\nadd_library(p a.hip ${S})"}, True),
        ({"CMakeLists.txt": CMAKE % "add_library(p a.hip)\nadd_subdirectory(out)"}, True),
        ({"b.hip": '#include "out/k.cu"'}, True),
        ({"CMakeLists.txt": CMAKE % "file(GLOB S *.cu *.hip)\nadd_library(p ${S})"}, False),
        ({"Makefile": "out/app:\n\thipcc a.hip -o $@"}, False),
    ],
)
def test_cuda_that_the_build_takes_from_an_ignored_folder(write, scanners, files, is_used):
    root = write({"a.hip": CODE, "out/k.cu": KERNEL + FREE, ".gitignore": "out/"} | files)
    subprocess.run(["git", "init", "-q", root], check=True)
    assert_missing(scanners().scan(DiskTree([root])), "the ignored out/" if is_used else "")


SHUFFLE = "__global__ void k(int *v) { *v = __shfl_sync(0xffffffff, *v, 0); }\n"


@pytest.mark.parametrize(
    ("files", "is_cured"),
    [
        ({"k.cu": SHUFFLE}, True),
        ({"k.cu": SHUFFLE, "py/run.py": "from pycuda.compiler import SourceModule"}, False),
        ({"k.cuh": SHUFFLE, "run.py": "import cupy\ncupy.RawModule(code=read(HERE + '/k.cuh'))"}, False),
        ({"k.cuh": SHUFFLE, "main.cpp": '#include <nvrtc.h>\nauto text = slurp("k.cuh");'}, False),
        ({"k.cu": SHUFFLE + "void f() { k<<<1, 1>>>(0); }", "run.py": "import cupy"}, True),
        ({"k.cu": SHUFFLE, "run.py": "import cupy", "Makefile": "k.o:\n\tnvcc -c k.cu"}, True),
    ],
)
def test_no_header_reaches_a_kernel_that_is_compiled_at_run_time(scan, files, is_cured):
    assert [site.fixable for site in scan(files).sites if site.verdict == "manual"] == [is_cured]


def test_nor_does_a_header_that_the_build_forces_in(scan):
    code = f'{KERNEL}const char *text = R"(__global__ void k(cudaStream_t s) {{}})";'
    aliases = f"{HIP}#define cudaStream_t hipStream_t"
    assert said(scan({"Makefile": "app:\n\thipcc -include gpu.h a.cu", "gpu.h": aliases, "a.cu": code}))


@pytest.mark.parametrize(
    ("more", "options", "is_defined"),
    [
        ({}, {}, False),
        ({"Makefile": HIPCC}, {}, False),
        ({"Makefile": HIPCC.replace("hipcc", "hipcc -DUSE_ROCM")}, {}, True),
        ({"b.cpp": "#include <torch/extension.h>"}, {}, True),
        ({}, {"defines": ["USE_ROCM"]}, True),
    ],
)
def test_something_must_define_pytorchs_macro(scan, more, options, is_defined):
    code = f"#ifdef USE_ROCM\n{ALIASES}#else\n#include <cuda_runtime.h>\n#endif\n{FREE}"
    result = scan({"a.cu": code} | more, **options)
    assert bool(said(result)) != is_defined
    assert any("Only PyTorch defines USE_ROCM" in hint.message for hint in result.hints) != is_defined


PUSH, POP = '#pragma push_macro("cudaFree")\n', '#pragma pop_macro("cudaFree")\n'
PUSH_BY_OPERATOR, POP_BY_OPERATOR = (f'_Pragma("{each}_macro(\\"cudaFree\\")")\n' for each in ("push", "pop"))
RENAME = "#define cudaFree hipFree\n"
SORT = "void f() { cub::DeviceReduce::Sum(t, n, a, b, 1); }\n"
CUB = "namespace cub = hipcub;\n"


@pytest.mark.parametrize(
    ("code", "header", "is_ported"),
    [
        (f"{PUSH}{ALIASES}{FREE}{POP}", "", True),
        (f'{PUSH}#include "b.h"\n{POP}{FREE}', ALIASES, False),
        (PUSH_BY_OPERATOR + ALIASES + FREE + POP_BY_OPERATOR, "", True),
        (PUSH_BY_OPERATOR + ALIASES + POP_BY_OPERATOR + FREE, "", False),
        (f"#define END {POP_BY_OPERATOR}{PUSH}{ALIASES}END\n{FREE}", "", False),
        (f'#include "b.h"\n{FREE}', f"{HIP}#ifdef POOL\n{RENAME}#endif", False),
        (f'#include "b.h"\n{FREE}', f"{HIP}#ifdef POOL\n{RENAME}#else\n{RENAME}#endif", True),
        (f'#include "b.h"\n{FREE}', f"{HIP}#ifndef cudaFree\n{RENAME}#endif", True),
        (f'#include "b.h"\n#ifdef POOL\n{FREE}#endif', f"{HIP}#ifdef POOL\n{RENAME}#endif", True),
        (f'#include "b.h"\n{FREE}', PUSH + ALIASES + POP, False),
        (f'{PUSH}{ALIASES}#include "b.h"\n{FREE}', POP, False),
        (f'#include "b.h"\n{PUSH}#undef cudaFree\n{POP}{FREE}', ALIASES, True),
        (f'#include "b.h"\n{ALIASES}', FREE, False),
        (f'{ALIASES}#include "b.h"', FREE, True),
        ('auto release = cudaFree;\n#include "b.h"', ALIASES, False),
        (HIP + SORT + CUB, "", False),
        (HIP + CUB + SORT, "", True),
        (f"{HIP}void g() {{ {CUB} }}\n{SORT}", "", False),
    ],
)
def test_an_alias_counts_only_where_it_is_in_force(scan, code, header, is_ported):
    assert bool(said(scan({"a.cu": code, "b.h": header}))) != is_ported


@pytest.mark.parametrize(
    ("build", "rule"),
    [
        (HIPCC, "alias-missing"),
        (HIPCC.replace("hipcc", "nvcc"), "hipify"),
        ("app:\n\thipify-perl a.cu > b.cpp\n\thipcc b.cpp", "converted-at-build"),
    ],
)
def test_a_name_that_the_alias_header_lacks(scan, build, rule):
    code = '#include "gpu.h"\nvoid f() { cudaDeviceReset(); }'
    sites = scan({"Makefile": build, "gpu.h": ALIASES, "a.cu": code}).sites
    assert [site.rule for site in sites if site.file == "a.cu"] == [rule]


@pytest.mark.parametrize(
    ("amd", "use", "is_ported"),
    [
        ("ON(nv, amd) amd", "ON(cudaStream_t, hipStream_t) stream;", True),
        ("ON(nv, amd) nv", "ON(cudaStream_t, hipStream_t) stream;", False),
        ("ON(nv, amd) amd", "ON(int, cudaStream_t) stream;", False),
        ("ON(nv, amd) (amd)", "#define SYNC ON(cudaDeviceSynchronize(), hipDeviceSynchronize())", True),
        ("ON(...)", "void f() { ON(cudaProfilerStart(), cudaProfilerStop()); }", True),
        ("ON(...)", "void f() { ON(scale<<<1, 1, 0, cudaStreamLegacy>>>(0)); }", False),
    ],
)
def test_a_macro_that_picks_by_vendor_drops_the_rest(scan, amd, use, is_ported):
    header = f"#ifdef __HIP_PLATFORM_AMD__\n{HIP}#define {amd}\n#else\n#define ON(nv, amd) nv\n#endif"
    assert bool(said(scan({"pick.h": header, "a.cu": f'#include "pick.h"\n{KERNEL}{use}'}))) != is_ported


def test_a_project_without_gpu_code_is_told_just_that(write, cli, scan):
    files = {"main.c": '#include "absent.h"\nint main() {}', "Makefile": "app:\n\tcc main.c"}
    screen = cli("scan", write(files), "-j1").stdout
    assert "No GPU code" in screen and "Estimate" not in screen and "ported" not in screen
    assert scan(files).summary.grade is None
    assert scan({"train.py": "import torch\ntorch.zeros(1).cuda()"}).summary.grade


GUARDED = f"#ifdef WITH_ROCM\n{ALIASES}#endif\n{KERNEL}{FREE}"


@pytest.mark.parametrize(
    ("build", "missing"),
    [
        ({"Makefile": "x:\n\thipcc -DWITH_ROCM a.cu b.cu"}, ""),
        ({"Makefile": "x:\n\thipcc -DOTHER a.cu b.cu"}, "does not define WITH_ROCM for a.cu"),
        (
            {"Makefile": "all: x.so y.so\nx.so:\n\thipcc -DWITH_ROCM a.cu\ny.so:\n\thipcc b.cu"},
            "WITH_ROCM for b.cu",
        ),
        ({"build.sh": "hipcc -DWITH_ROCM -include gpu.h a.cu", "gpu.h": ALIASES}, "whether a.cu gets gpu.h"),
    ],
)
def test_each_source_must_be_shown_to_get_the_switch(scan, build, missing):
    assert_missing(scan({"a.cu": GUARDED, "b.cu": GUARDED} | build), missing)


@pytest.mark.parametrize(("header", "missing"), [("", ""), ("void drop(void *);", "lacks drop, of b.cu")])
def test_a_guard_may_not_take_away_what_the_program_declares(scan, header, missing):
    files = {
        "a.hip": f'#include "api.h"\n{CODE}',
        "api.h": header,
        "b.cu": f"#ifndef __HIPCC__\n{FREE}#endif",
    }
    assert_missing(scan(files), missing)


SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CUDAExtension
    setup(ext_modules=[CUDAExtension("ops", ["k.cu"])], cmdclass={"build_ext": BuildExtension})
"""


@pytest.mark.parametrize(
    ("name", "build"), [("setup.py", SETUP), ("Makefile", "app:\n\tnvcc k.cu")], ids=["torch", "make"]
)
def test_the_cures_of_fix_count_only_in_a_build_that_uses_them(write, cli, scanners, name, build):
    cli("fix", root := write({name: build, "k.cu": SHUFFLE}), "--write", "--allow-no-vcs", "-j1")
    assert not said(scanners().scan(DiskTree([root])))
    assert said(scanners().scan(DiskTree([write({name: build})])))


@pytest.mark.parametrize(("test", "missing"), [("1", "a.cu:2 uses NVML"), ("WITH_METER", "")])
def test_a_library_that_can_wait_must_be_out_of_the_build(scan, test, missing):
    code = f"#if {test}\n#include <nvml.h>\nvoid meter() {{ nvmlInit(); }}\n#endif\n{CODE}"
    build = f"ifdef METER\nF = -DWITH_METER\nendif\n{HIPCC[:-1]} $(F)\n"
    assert_missing(scan({"a.cu": code, "Makefile": build}), missing)


def test_a_light_program_with_the_projects_name_sets_no_gpu_program_aside(scan):
    heavy = "int main() {" + " cudaDeviceSynchronize();" * 40 + " }"
    files = {
        "cpu/CMakeLists.txt": "project(solver CXX)\nadd_executable(solver main.cpp)",
        "cpu/main.cpp": "int main() { cudaDeviceReset(); }",
        "gpu/Makefile": "run: main.cu\n\tnvcc $< -o $@",
        "gpu/main.cu": heavy.replace(";", ";\n"),
    }
    assert {site.component for site in scan(files).sites if site.file == "gpu/main.cu"} == {"core"}
