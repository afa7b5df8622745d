import pytest

from hipest.model import Rates
from hipest.plan.estimate import priced

STORE = "__device__ void f() { __stcs(p, 1); __stcs(p, 2); }\n"
PROJECT = {
    "Makefile": "app: a.cu\n\tnvcc $^",
    "a.cu": f"{STORE}void g() {{ cudaFree(0); cudnnCreate(&h); }}",
    "tests/t.cu": f"{STORE}__device__ void h() {{ __ldcs(p); }}\nvoid g() {{ cudnnDestroy(h); }}",
    **{f"jobs/run{number}.sh": "nvcc --version" for number in range(20)},
}


def test_an_optional_part_adds_only_what_the_first_port_has_not_paid_for(scan):
    result = scan(PROJECT)
    first_port = 0.3 + (25 + 0.3) + (25 + 240) + 25  # cudaFree, __stcs, cuDNN, the Makefile
    assert result.summary.first_port_minutes == pytest.approx(first_port)
    assert {part.name: part.minutes for part in result.components} == pytest.approx(
        {"core": first_port, "tests": 2 * 25 + 2 * 0.3, "scripts": 20 * 0.3}
    )
    assert [(item.component, item.sites, item.first_port_sites) for item in result.work_items] == [
        ("core", 4, 2),
        ("core", 1, 1),
        ("tests", 1, 0),
        ("tests", 1, 0),
    ]
    assert (result.summary.setup_edits, result.summary.setup_minutes) == (21, 25 + 20 * 0.3)


def test_the_first_port_is_priced_again_from_the_result_alone(scan):
    again = priced(scan(PROJECT), Rates(1, 10, 2, 8))
    assert again.summary.first_port_minutes == 1 + (10 + 1) + (10 + 120) + 10
    assert [part.minutes for part in again.components[1:]] == [2 * 10 + 2, 20]


def ptx(number):
    return f'asm("shl.b32 %0, %1, 2; add.u32 %0, %0, {number};" : "=r"(d) : "r"(a));'


SUM = "__device__ void sum() { for (int d = 16; d; d /= 2) x += __shfl_down_sync(~0u, x, d); }\n"


@pytest.mark.parametrize(
    ("files", "items"),
    [
        ({"a.cu": "#include <nvml.h>", "b.cu": "#include <nvml.h>"}, 1),
        ("void a() { cudnnCreate(&h); cudnnDestroy(h); }\nvoid b() { cudnnDestroy(h); nvmlInit(); }", 3),
        ("".join(f"__device__ void f{n}() {{ {ptx(n)} {ptx(9)} }}\n" for n in range(4)), 4),
        ("".join(f"__device__ void f{n}() {{ {ptx(9)} }}\n" for n in range(4)), 1),
        ("__device__ void a() { __shfl_sync(~0u, x, 0); }\n__device__ void b() { __all_sync(~0u, x); }", 1),
        ({"a.cu": SUM, "b.cu": SUM}, 1),
        ({"a.cu": SUM, "b.cu": SUM.replace("sum", "other").replace("down", "xor")}, 2),
    ],
)
def test_one_definition_is_one_item_and_a_rewrite_one_for_each_function(scan, files, items):
    result = scan(files)
    assert len(result.work_items) == items < result.summary.manual_sites


def test_overloads_with_other_ptx_are_other_work(scan):
    code = '__device__ void op(T{0} r, int a) {{ asm("{0}.u32.u32.u32 %0, %1.b0, %1;" : "=r"(r.x) : "r"(a)); }}\n'
    result = scan({"a.cu": "".join(map(code.format, ["vadd", "vsub", "vmin"]))})
    assert result.summary.first_port_minutes == 3 * 25


def test_a_cmake_file_that_nothing_includes_can_wait(scan):
    files = {
        "a.cu": "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n",
        "CMakeLists.txt": "project(a CXX CUDA)\nadd_executable(a a.cu)\n",
        "cmake/old.cmake": "target_link_libraries(a -lnvinfer)\n",
    }
    assert scan(files).summary.first_port_grade == "mechanical"
    files["CMakeLists.txt"] += "include(cmake/old.cmake)\n"
    assert scan(files).summary.first_port_grade == "kernel-work"


def test_a_guard_around_the_value_of_its_macro_is_left_for_a_person(scan):
    code = "__host__ __device__ int f() {\n#ifdef __CUDA_ARCH__\n  return __CUDA_ARCH__;\n#else\n  return 0;\n#endif\n}\n"
    assert scan({"a.cu": code}).summary.first_port_after_fix_minutes == 25
