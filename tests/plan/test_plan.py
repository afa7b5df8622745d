import pytest
from msgspec.structs import replace

from hipest.model import Rates
from hipest.plan.estimate import priced
from hipest.tracking.compare import compare

PTX = 'asm("mov.u32 %0, %%smid;" : "=r"(x));'


def test_work_items_group_what_one_fix_cures(scan):
    result = scan(f"""
        __device__ void a() {{ __stcs(p, 1); __stcs(p, 2); __stcs(p, 3); {PTX} }}
        __device__ void b() {{ {PTX} int lane = threadIdx.x & 31; __shfl_sync(~0u, x, lane); }}
        __device__ void c() {{ __shfl_sync(~0u, x, 0); }}
    """)
    assert [(item.cause, item.sites, item.functions) for item in result.work_items] == [
        ("__stcs", 3, ("a",)),
        ("asm mov.u32 %smid", 2, ("a", "b")),
        ("b()", 2, ("b",)),
        ("c()", 1, ("c",)),
    ]
    assert (result.summary.minutes, result.summary.grouped_minutes) == (8 * 25, 4 * 25 + 4 * 0.3)


@pytest.mark.parametrize(
    ("code", "grade"),
    [
        ("void f() { hipFree(p); k<<<1, 1>>>(); }", "ported"),
        ("void f() { cudaFree(p); }", "mechanical"),
        ("void f() { nvmlInit(); nvtxRangePop(); }", "mechanical"),
        ("void f() { cudnnCreate(&h); }", "kernel-work"),
        (f"__device__ void f() {{ {PTX} }}", "kernel-work"),
        ("#include <cutlass/gemm/gemm.h>", "redesign"),
        ('__device__ void f() { asm("wgmma.fence.sync.aligned;"); }', "redesign"),
    ],
)
def test_grades(scan, code, grade):
    summary = scan(code).summary
    assert summary.grade == grade
    assert ("rewritten" in summary.grade_reason) == (grade == "redesign")


def test_library_figures_and_the_function_unit(scan):
    code = "void f() { cudnnCreate(a); cudnnCreate(b); cudnnDestroy(a); cublasSgemm(c); cublasZgemm3m(c); cublasCgemm3m(c); }"
    blas, dnn = scan(code).libraries
    assert (blas.functions, blas.functions_with_twin, blas.minutes) == (3, 1, 0)
    assert (dnn.sites, dnn.functions, dnn.saved_minutes) == (3, 2, 3 * 25 + 240)
    summary = scan(code, library_unit="function").summary
    assert (summary.missing_libraries, summary.library_units, summary.library_minutes) == (1, 4, 4 * 240)


def test_scope_rows(scan):
    site = "cudaStream_t {};"
    result = scan(
        {
            "a.cu": site.format("a"),
            "old/a.cu": site.format("a"),
            "gen.cu": "// This file is auto-generated.\n" + site.format("g"),
            "third_party/x/b.cu": site.format("b"),
        }
    )
    assert {file.path: file.scope for file in result.files} == {
        "a.cu": "own",
        "gen.cu": "generated",
        "old/a.cu": "copy",
        "third_party/x/b.cu": "vendored",
    }
    assert [row.auto_sites for row in result.scope] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("copy", "top"),
    [("deps/cutlass-3/include/cutlass/", "deps/cutlass-3/"), ("include/cutlass/", "include/cutlass/")],
)
def test_a_vendored_library_counts_as_the_library(scan, copy, top):
    result = scan(
        {
            "a.cu": "#include <cutlass/cutlass.h>\ncutlass::half_t h;",
            f"{copy}cutlass.h": f"namespace cutlass {{ struct half_t {{}}; __device__ void f() {{ {PTX} }} }}",
        }
    )
    assert {site.file for site in result.sites} == {"a.cu"}
    assert [(library.name, library.sites) for library in result.libraries] == [("CUTLASS", 2)]
    assert [(entry.kind, entry.path) for entry in result.not_sized] == [("library-copy", top)]


def test_what_is_not_sized(scan):
    files = {
        ".gitmodules": '[submodule "glm"]\n\tpath = libs/glm\n',
        ".gitignore": "out/\n",
        "a.cu": '#include "lost.h"\n#include "stdio.h"',
        "out/b.cu": "",
        "tests/c.cu": "",
        "data.h": b"\0\1\2" * 9,
    }
    assert [(entry.kind, entry.path) for entry in scan(files, exclude=["tests"]).not_sized] == [
        ("excluded", "tests/"),
        ("ignored", "out/"),
        ("include", "lost.h"),
        ("submodule", "libs/glm/"),
        ("unread", "data.h"),
    ]


def test_port_order_has_leaves_first_and_cycles_condensed(scan):
    work = "\ncudaStream_t s;"
    result = scan(
        {
            "main.cu": '#include "plain.h"' + work,
            "plain.h": '#include "x.h"',
            "x.h": '#include "y.h"' + work,
            "y.h": '#include "x.h"\n#include "leaf.h"' + work,
            "leaf.h": work,
        }
    )
    assert [(step.files, step.stage, step.unblocks) for step in result.port_order] == [
        (("leaf.h",), 1, 3),
        (("x.h", "y.h"), 2, 1),
        (("main.cu",), 3, 0),
    ]


def test_scenarios_equal_scans_with_those_settings(scan):
    code = "#include <cuda_bf16.h>\n__device__ int f(int v) { return __shfl(v, threadIdx.x & 31); }"
    result = scan(code, rocm="7.0")
    assert [(s.target, s.rocm) for s in result.scenarios] == [("gfx1100", "7.0"), ("gfx942", "10.2")]
    for scenario in result.scenarios:
        assert scenario.minutes == scan(code, target=scenario.target, rocm=scenario.rocm).summary.minutes
        assert scenario.minutes < result.summary.minutes


def test_repricing_equals_scanning_at_those_rates(scan):
    code = "void f() { cudaFree(p); cudnnCreate(a); cudnnCreate(b); }"
    again = priced(scan(code), Rates(1, 10, 2, 8))
    direct = scan(code, rates={"auto_minutes": 1, "manual_minutes": 10, "library_hours": 2})
    assert (again.summary, again.sites, again.libraries) == (direct.summary, direct.sites, direct.libraries)


def test_repricing_covers_the_changes(scan):
    old, new = scan("void f() { __trap(); }"), scan("void f() { __trap(); __brkpt(); }")
    changes = priced(replace(new, changes=compare(old, new)), Rates(1, 10, 2, 8)).changes
    assert (changes.before.minutes, changes.minutes, changes.new_sites[0].minutes) == (10, 10, 10)
