import pytest

CALL = "void f() { cudaFree(0); }\n"
HIP = "#include <hip/hip_runtime.h>\nvoid f() { hipFree(0); }\n"
ACC = "program p\n!$acc parallel loop\ndo i = 1, n\nend do\n!$ACC end parallel\nend\n"


def modules(path):
    return {".gitmodules": f'[submodule "m"]\n\tpath = {path}\n'}


@pytest.mark.parametrize(
    ("name", "text", "language", "lines"),
    [
        ("a.f90", ACC, "OpenACC", 4),
        ("a.f90", ACC.encode("utf-16"), "OpenACC", 4),
        ("a.c", "void f() {\n#pragma acc kernels\nfor (;;) {}\n}", "OpenACC", 1),
        ("a.c", "void f() {\n#pragma omp target teams\nfor (;;) {}\n}", "OpenMP offloading", 1),
        ("a.c", '#define LOOP _Pragma("acc parallel loop")', "OpenACC", 1),
        ("a.inc", "!$acc kernels\n", "OpenACC", 1),
        ("a.f18", "use :: cudafor\n", "CUDA Fortran", 1),
        ("a.cs", "using ManagedCuda;", "CUDA from .NET", 1),
        ("a.pyx", 'cdef extern from "cuda.h":\n    int cuInit(int)', "CUDA through C bindings", 2),
        ("a.cpp", 'auto ptx = R"(\n.visible .entry k() {})";', "PTX", 1),
        ("Makefile", "all:\n\t$(FC) -stdpar=gpu a.f90", "build settings for standard parallelism", 1),
        ("a.py", "import numba\n@numba.vectorize(target='cuda')\ndef k(x):\n    pass\n", "Numba", 2),
        ("a.cubin", b"\x7fELF\0\0", "NVIDIA machine code", 0),
        ("a.fatbin", b"\x50\xed\x55\xba\0", "NVIDIA machine code", 0),
        ("a.m", "x = gpuArray(1);\n% gpuArray(2)\n", "MATLAB GPU code", 1),
        ("a.py", "from numba import cuda\ndef k():\n    pass\nj = cuda.jit(k)\n", "Numba", 2),
        ("a.py", "from numba.cuda import jit\ndef k():\n    pass\nj = jit('void()')(k)\n", "Numba", 2),
        ("a.cuf", "module m\nend module\n", "CUDA Fortran", 2),
        ("a.F90", "use cudafor\nreal, device :: x\n! use cudafor\n", "CUDA Fortran", 2),
        ("a.rs", "use cudarc::driver;\nfn main() {}", "CUDA from Rust", 1),
        ("a.go", '// #include <cuda.h>\nimport "C"\nfunc f() { C.cuInit(0) }', "CUDA from Go", 2),
        ("a.jl", "using CUDA\n@cuda k()\n", "CUDA from Julia", 2),
        ("A.java", "import jcuda.Pointer;\nclass A {}", "CUDA from Java", 1),
        ("a.ptx", ".version 8.0\n.entry k() {}\n", "PTX", 2),
        ("a.cu.in", "@BODY@\n", "CUDA templates", 1),
        ("a.jinja", "{{ x }}\n__global__ void k() {}", "CUDA templates", 1),
        ("a.py", "from numba import cuda\n@cuda.jit\ndef k():\n    pass\n", "Numba", 2),
        ("a.py", "import triton\n@triton.jit\ndef k():\n    pass\n", "Triton", 2),
    ],
)
def test_unread_gpu_code_is_never_ported(scan, name, text, language, lines):
    result = scan({name: text})
    [gap] = result.not_sized
    assert (gap.path, gap.language, gap.lines) == (name, language, lines) and gap.route
    summary = result.summary
    assert summary.grade == summary.first_port_grade == result.components[0].grade == "not-sized"
    assert language in summary.grade_reason


def test_those_languages_without_gpu_code_are_not_named(scan):
    plain = {
        "a.f90": "! $acc is not used\nend",
        "a.rs": "// cudarc::x\n",
        "a.jl": "x = 1",
        "config.h.in": "#define A",
    }
    result = scan(plain | {"a.cpp": HIP})
    assert (result.not_sized, result.summary.grade) == ((), "ported")


@pytest.mark.parametrize(
    ("files", "grade"),
    [
        ({"a.cu": CALL * 200, "b.f90": ACC}, "mechanical"),
        ({"a.cu": CALL * 200, "b.f90": ACC * 2}, "not-sized"),
        ({"a.cu": CALL, "a.ptx": ".entry k() {}\n" * 9}, "mechanical"),
        ({"a.cu": "#include <cutlass/cutlass.h>", "b.f90": ACC}, "redesign"),
        ({"a.cpp": HIP} | modules("ext/solver"), "not-sized"),
        ({"a.cpp": HIP} | modules("ext/googletest"), "ported"),
        ({"a.cu": CALL} | modules("ext/solver"), "mechanical"),
        ({"a.cu": CALL} | modules("ext/fast-kernels"), "not-sized"),
        ({"a.cpp": f'{HIP}#include "made_later.cuh"'}, "not-sized"),
    ],
)
def test_the_grade_follows_where_most_of_the_work_could_be(scan, files, grade):
    assert scan(files).summary.grade == grade


def test_an_example_holds_up_no_first_port(scan):
    summary = scan({"a.cu": CALL, "examples/b.f90": ACC}).summary
    assert (summary.grade, summary.first_port_grade) == ("not-sized", "mechanical")


def test_an_included_file_is_source_whatever_its_name(scan):
    files = {
        "a.cu": '#include "one.def"\n#include <version>',
        "inc/one.def": '#include "two"',
        "inc/two": CALL,
    }
    result = scan(files | {"version": CALL, "notes.txt": CALL})
    assert [file.path for file in result.files] == ["a.cu", "inc/one.def", "inc/two"]
    assert [site.file for site in result.sites] == ["inc/two"]
