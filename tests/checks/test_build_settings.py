"""Build settings, read together with the sources."""

import pytest

from marks import check

KERNEL = "__global__ void k() {}"


def test_the_standard_matters_only_to_the_sources_that_need_it(scan):
    files = {
        "sort/CMakeLists.txt": "set(CMAKE_CUDA_STANDARD 14)  # expect: manual",
        "sort/a.cu": '#include "../common/scan.cuh"',
        "common/scan.cuh": "#include <cub/cub.cuh>",
        "plain/CMakeLists.txt": "set(CMAKE_CUDA_STANDARD 14)  # expect: nothing",
        "plain/a.cu": f"#ifndef __HIP__\n#include <thrust/sort.h>\n#endif\n{KERNEL}",
        "mixed/Makefile": "CXXFLAGS = -std=c++11  # expect: nothing\nNVCCFLAGS = -std=c++17",
        "mixed/a.cu": "#include <thrust/sort.h>",
    }
    [advisory] = [a for a in check(scan, files).advisories if a.rule == "cxx-standard"]
    assert advisory.message.endswith("common/scan.cuh:1 includes cub/cub.cuh.")
    assert "cxx-standard" not in {advisory.rule for advisory in scan(files, rocm="6.4").advisories}


def test_a_setting_reaches_the_sources_that_its_build_names_elsewhere(scan):
    script = "project(p CXX)\nset(CMAKE_CUDA_STANDARD 14)  # expect: manual\nadd_library(p a.cu ../src/b.cu)"
    check(scan, {"app/CMakeLists.txt": script, "app/a.cu": KERNEL, "src/b.cu": "#include <cub/cub.cuh>"})


@pytest.mark.parametrize(
    ("statement", "mark"),
    [
        ("cudaFree(p);", "manual"),
        ("if (p) cudaFree(get(p));", "manual"),
        ("(void)cudaFree(p);", "review"),
        ("check(cudaFree(p));", "review"),
        ("check(\ncudaFree(p));", "review"),
        ("auto e = cudaFree(p);", "review"),
    ],
)
def test_warnings_as_errors_need_an_edit_where_a_result_is_dropped(scan, statement, mark):
    build = f"A = -Wall -Werror  # expect: {mark}\nB = -Werror=format  # expect: nothing"
    check(scan, {"flags.mk": build, "a.cu": f"void f(void *p) {{\n{statement}\n}}"})


@pytest.mark.parametrize(
    ("line", "source", "mark"),
    [
        ("add_compile_options(-Ofast)", KERNEL, "review"),
        ("set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)", "#include <pybind11/pybind11.h>", "manual"),
        ("set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)", KERNEL, "review"),
        ("set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)", KERNEL, "nothing"),
        ('set(FLAGS "--fmad=false")', KERNEL, "fused-multiply-add"),
        ("# set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)\nset(A 1)", KERNEL, "nothing"),
    ],
)
def test_flags(scan, line, source, mark):
    check(scan, {"cmake/flags.cmake": f"{line}  # expect: {mark}", "src/a.cu": source})


def test_a_folder_without_gpu_code_is_left_alone(scan):
    check(
        scan,
        {"cpu/Makefile": "F = -Werror -Ofast -flto  # expect: nothing", "cpu/a.c": "int a;", "a.cu": KERNEL},
    )


def test_flags_that_only_a_cuda_build_of_an_extension_gets(scan):
    setup = """
        import torch
        from torch.utils.cpp_extension import CUDAExtension
        flags = []
        if torch.version.cuda is not None:  # expect: nothing
            flags += ["--use_fast_math", "-std=c++14"]  # expect: nothing
        CUDAExtension("x", ["a.cu"], extra_compile_args={"nvcc": flags})
        """
    check(scan, {"setup.py": setup, "a.cu": "#include <thrust/sort.h>"})


@pytest.mark.parametrize(
    ("user", "mark"),
    [
        ("__global__ void k(float *v) { *v = height(*v); }", "manual"),
        ("__global__ void k(Sea s) { s.level(); }", "manual"),
        ("extern __constant__ float table[4];", "manual"),
        ("__device__ void f() { extern __device__ void never(void); }", "review"),
        ("void run() { wave<<<1, 1>>>(); }", "review"),
        ("extern __shared__ float room[]; __global__ void k() { room[0] = twice(1); }", "review"),
    ],
)
def test_separable_code_needs_an_edit_where_device_code_crosses_files(scan, user, mark):
    files = {
        "CMakeLists.txt": f"set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)  # expect: {mark}",
        "sea.cuh": """
            __device__ float height(float t);
            __global__ void wave();
            struct Sea { __device__ int level(); };
            inline __device__ float twice(float t) { return 2 * t; }
            """,
        "sea.cu": """
            #include "sea.cuh"
            __device__ float height(float t) { return t; }
            __device__ int Sea::level() { return 0; }
            __global__ void wave() { height(1); }
            """,
        "user.cu": f'#include "sea.cuh"\n{user}',
    }
    check(scan, files)


def test_fast_maths_names_the_test_that_it_would_fold(scan):
    files = {"Makefile": "F = -ffast-math", "a.cu": "__device__ bool f(float x) { return isnan(x); }"}
    assert [advisory.message.rpartition(". ")[2] for advisory in scan(files).advisories] == [
        "a.cu:1 calls isnan."
    ]
