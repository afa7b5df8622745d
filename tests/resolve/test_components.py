import pytest

from hipest.errors import HipestError
from hipest.inputs.disk import DiskTree

KERNEL = "__global__ void k() {}\nvoid run() { cudaFree(0); k<<<1, 1>>>(); }\n"
CALL = "void f() { cudaFree(0); }\n"
MAIN = "int main() { cudaFree(0); }\n"
OPTION = 'project(p)\noption(X "" OFF)\nadd_library(l a.cu b.cu)\n'
PROJECT = {
    "CMakeLists.txt": """
        project(solver)
        option(WITH_CUDA "" OFF)
        option(WITH_GEMM "" OFF)
        if(WITH_CUDA)
          add_library(gpu src/core.cu)
          if(WITH_GEMM)
            target_sources(gpu PRIVATE src/gemm.cu)
            target_compile_definitions(gpu PRIVATE HAS_GEMM)
          endif()
        endif()
        add_executable(solver src/main.cu)
        add_executable(convert src/convert.cu)
        add_executable(check tests/check.cu)
        target_link_libraries(solver gpu)
    """,
    "src/core.cu": f'{KERNEL}#ifdef HAS_GEMM\n#include "gemm.h"\nvoid g() {{ cudaMemset(0, 0, 0); }}\n#endif\n',
    "src/gemm.cu": '#include "gemm.h"\n#include <cutlass/gemm/gemm.h>\n',
    "src/gemm.h": CALL,
    "src/main.cu": MAIN,
    "src/convert.cu": MAIN,
    "src/old_kernel.cu": KERNEL,
    "tests/check.cu": MAIN,
    "third_party/lib/unused.h": CALL,
}


def placed(result):
    """Each component's files. The name of a required one ends in `!`."""
    names = {part.name: part.name + "!" * (not part.optional) for part in result.components}
    files = {}
    for site in result.sites:
        files.setdefault(names[site.component], set()).add(site.file.rpartition("/")[2])
    return {name: " ".join(sorted(paths)) for name, paths in files.items()}


def test_each_kind_of_optional_code_is_found_and_proved(scan):
    result = scan(PROJECT)
    assert placed(result) == {
        "core!": "core.cu main.cu",
        "WITH_GEMM": "core.cu gemm.cu gemm.h",
        "convert": "convert.cu",
        "unbuilt files": "old_kernel.cu",
        "tests": "check.cu",
        "third_party/lib/": "unused.h",
    }
    gemm = result.components[1]
    assert (gemm.name, gemm.file, gemm.line, gemm.grade) == ("WITH_GEMM", "CMakeLists.txt", 3, "redesign")
    assert (result.summary.grade, result.summary.first_port_grade) == ("redesign", "mechanical")
    assert "WITH_CUDA=ON" in result.components[0].why


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.cu": KERNEL, "examples/e.cu": MAIN, "bench_x.cu": MAIN}, {"core!": "a.cu", "examples": "e.cu", "benchmarks": "bench_x.cu"}),
        # Nothing but examples
        ({"samples/a/a.cu": KERNEL + MAIN, "samples/b/b.cu": f'#include "../../common/h.h"\n{MAIN}', "common/h.h": CALL, "tests/t.cu": MAIN}, {"core!": "a.cu b.cu h.h", "tests": "t.cu"}),
        # A library of headers
        ({"include/l.h": KERNEL, "examples/e.cu": f'#include "../include/l.h"\n{MAIN}'}, {"core!": "l.h", "examples": "e.cu"}),
        ({"a.cu": f'#include "vendor/x/x.h"\n{CALL}', "vendor/x/x.h": CALL, "vendor/x/x.cu": KERNEL, "vendor/y/y.cu": KERNEL}, {"core!": "a.cu x.cu x.h", "vendor/y/": "y.cu"}),
        ({"vendor/x/x.cu": KERNEL, "main.cpp": "int main() {}"}, {"vendor/x/!": "x.cu"}),
        ({"a.cu": f'#include "tests/t.h"\n{CALL}', "tests/t.h": CALL}, {"core!": "a.cu t.h"}),
        ({"src/cuda/a.cu": KERNEL, "src/optix/b.cu": CALL}, {"core!": "a.cu", "src/optix/": "b.cu"}),
        ({"net_cuda.cc": CALL, "net_cudnn.cc": CALL}, {"core!": "net_cuda.cc", "cudnn back end": "net_cudnn.cc"}),
        ({".gitmodules": "[submodule]\npath = libs/x", "a.cu": KERNEL, "libs/x/x.cu": KERNEL}, {"core!": "a.cu", "libs/x/": "x.cu"}),
        # Programs, by their main functions
        ({"big.cu": f'#include "k.h"\n{MAIN}', "k.h": "", "k.cu": KERNEL * 3, "small.cu": MAIN}, {"core!": "big.cu k.cu", "small.cu": "small.cu"}),
        ({"a.cu": MAIN, "b.cu": MAIN, "c.cu": MAIN}, {"core!": "a.cu b.cu c.cu"}),
        # Macros
        ({"a.cu": f"{KERNEL}#ifdef USE_EXTRA\n#define MORE 1\n#endif\n", "b.cu": f"#if MORE\n{CALL}#endif\n"}, {"core!": "a.cu", "USE_EXTRA": "b.cu"}),
        ({"a.cu": f"{KERNEL}#define USE_EXTRA\n", "b.cu": f"#ifdef USE_EXTRA\n{CALL}#endif\n"}, {"core!": "a.cu b.cu"}),
        ({"a.cu": KERNEL, "b.cpp": f"#ifdef MY_WITH_CUDA\n{CALL}#endif\n"}, {"core!": "a.cu b.cpp"}),
        ({"a.cu": KERNEL, "b.cu": f"#ifndef USE_EXTRA\n#else\n{CALL}#endif\n"}, {"core!": "a.cu", "USE_EXTRA": "b.cu"}),
        ({"a.cu": f"#ifdef USE_ACCELERATOR\n{KERNEL}#endif\n"}, {"USE_ACCELERATOR!": "a.cu"}),
        ({"a.cpp": CALL, "b.cu": f"#ifdef USE_ACCELERATOR\n{KERNEL * 20}#endif\n"}, {"core!": "a.cpp", "USE_ACCELERATOR!": "b.cu"}),
        ({"a.cu": KERNEL, "b.cu": "#if __has_include(<nccl.h>)\n#include <nccl.h>\n#endif\n"}, {"core!": "a.cu", "NCCL": "b.cu"}),
        ({"a.cu": KERNEL, "b.cu": "#include <nvml.h>\nvoid m() { nvmlInit(); }"}, {"core!": "a.cu", "NVML": "b.cu"}),
        ({"CMakeLists.txt": f"{OPTION}target_compile_definitions(l PRIVATE HAS=$<BOOL:${{X}}>)", "a.cu": KERNEL, "b.cu": f"#if HAS\n{CALL}#endif\n"}, {"core!": "a.cu", "X": "b.cu"}),
        ({"CMakeLists.txt": f"{OPTION}if(NOT X)\nadd_definitions(-DNO_X)\nendif()", "a.cu": KERNEL, "b.cu": f"#ifndef NO_X\n{CALL}#endif\n"}, {"core!": "a.cu", "X": "b.cu"}),
        ({"CMakeLists.txt": OPTION, "a.cu": KERNEL, "b.cu": f'#include "config.h"\n#ifdef X\n{CALL}#endif\n'}, {"core!": "a.cu", "X": "b.cu"}),
        # A folder's name does not beat the build
        ({"CMakeLists.txt": "project(p)\nadd_library(l a.cu perf/b.cu)", "a.cu": KERNEL, "perf/b.cu": CALL}, {"core!": "a.cu b.cu"}),
        ({"Makefile": "app: a.cu\n\tnvcc $^", "a.cu": KERNEL, "x/Makefile": "b: b.cu\n\tnvcc $^", "x/b.cu": KERNEL}, {"core!": "a.cu", "x/": "b.cu"}),
        ({"meson.build": "executable('x', cuda_args: ['-DUSE_FAST'])", "a.cu": KERNEL, "b.cu": f"#ifdef USE_FAST\n{CALL}#endif\n"}, {"core!": "a.cu b.cu"}),
        ({"a.cu": KERNEL, "b.cu": f"#ifdef USE_FAST\n{CALL}#else\n#error no\n#endif\n"}, {"core!": "a.cu b.cu"}),
        # What may be built is not called unbuilt
        ({"CMakeLists.txt": "project(p)\nfile(STRINGS list.txt S)\nadd_library(l a.cu ${S})", "a.cu": KERNEL, "b.cu": KERNEL}, {"core!": "a.cu b.cu"}),
        ({"Makefile": "app: a.cu\n\tnvcc $^", "a.cu": f"#include <nvrtc.h>\n{CALL}", "b.cu": KERNEL}, {"core!": "a.cu b.cu"}),
    ],
)  # fmt: skip
def test_components(scan, files, expected):
    assert placed(scan(files)) == expected


def test_it_says_when_no_build_was_read(scan):
    assert "No build could be read" in scan(KERNEL).components[0].why
    broken = scan({"CMakeLists.txt": "add_library(l a.cu\nif(", "a.cu": KERNEL})
    assert [hint.file for hint in broken.hints if hint.kind == "components"] == ["CMakeLists.txt"]


def test_what_the_amd_build_compiles_is_required(scan):
    hip = "#include <hip/hip_runtime.h>\n__global__ void h() { __shfl_down_sync(0xffffffff, x, 1); }\n"
    build = """
        project(p)
        option(USE_HIP "" OFF)
        if(USE_HIP)
          enable_language(HIP)
          add_library(l amd.hip)
        else()
          add_library(l other.cu)
        endif()
    """
    result = scan({"CMakeLists.txt": build, "amd.hip": hip, "other.cu": KERNEL})
    assert placed(result) == {"core!": "amd.hip", "USE_HIP=OFF": "other.cu"}


def test_a_scan_of_a_subfolder_reads_the_build_above_it(write, scanners):
    write({".git/HEAD": ""})
    result = scanners().scan(DiskTree([write(PROJECT) / "src"], ()))
    assert placed(result)["WITH_GEMM"] == "core.cu gemm.cu gemm.h"
    assert result.components[1].file == "../CMakeLists.txt"
    two = scanners().scan(DiskTree([write(PROJECT) / "src", write(PROJECT) / "tests"], ()))
    assert (two.components[1].name, two.components[1].file) == ("WITH_GEMM", "CMakeLists.txt")


def test_the_user_overrules_by_name_path_and_target(scan):
    result = scan(PROJECT, required=["WITH_GEMM", "src/old_*"], optional=["solver", "WITH_GEM"])
    found = placed(result)
    assert (found["core!"], found["WITH_GEMM!"]) == ("core.cu old_kernel.cu", "core.cu gemm.cu gemm.h")
    assert (found["solver"], result.summary.first_port_grade) == ("main.cu", "redesign")
    assert result.yardstick.required == ("WITH_GEMM", "src/old_*")
    assert ["Did you mean WITH_GEMM?" in h.message for h in result.hints if h.kind == "components"] == [True]


def test_an_entry_is_a_target_or_a_file(scan):
    assert placed(scan(PROJECT, entry=["convert"]))["core!"] == "convert.cu"
    found = placed(scan(PROJECT, entry=["src/main.cu"]))
    assert (found["core!"], found["WITH_GEMM"]) == ("core.cu main.cu", "core.cu gemm.cu gemm.h")
    with pytest.raises(HipestError, match="The entry convert is no scanned source"):
        scan(KERNEL, entry=["convert"])


def test_a_scan_of_one_program_offers_its_cost(write, scanners):
    root = write({"app.cu": f'#include "k.h"\n{MAIN}', "k.h": KERNEL})
    hints = scanners().scan(DiskTree([root / "app.cu"], ())).hints
    assert ["--entry app.cu" in hint.message for hint in hints if hint.kind == "components"] == [True]


def test_with_no_build_a_source_that_is_called_is_required(scan):
    files = {
        "main.cu": f"extern void trace();\n{KERNEL}{MAIN}",
        "hit_test.cu": "void sort();\nvoid trace() { cudaFree(0); }",
        "third_party/lib/sort.cu": "void sort() { cudaFree(0); }",
        "other_test.cu": "void check() { cudaFree(0); }",
    }
    expected = {"core!": "hit_test.cu main.cu sort.cu", "tests": "other_test.cu"}
    assert placed(scan(files)) == expected
    more = {"lib.cu": "void trace() { cudaFree(0); }", "spare.cu": CALL, "main.cu": files["main.cu"]}
    assert placed(scan(more, entry=["main.cu"])) == {"core!": "lib.cu main.cu", "the rest": "spare.cu"}


def test_a_kernel_that_python_may_compile_is_not_unbuilt(scan):
    files = dict.fromkeys(("a.cu", "b.cu", "spare/c.cu", "package/d.cu"), KERNEL)
    result = scan(files | {"CMakeLists.txt": OPTION, "package/load.py": "import cupy"})
    assert placed(result) == {"core!": "a.cu b.cu d.cu", "unbuilt files": "c.cu"}


def optional_advice(result):
    optional = {part.name for part in result.components if part.optional}
    return {advice.file for advice in result.advisories if advice.component in optional}


NVCC = "app: a.cu\n\tnvcc -arch=sm_70 $< -o $@\n"


def test_a_second_build_of_a_folder_that_the_main_build_compiles_is_no_side_program(scan):
    cmake = "project(p CUDA)\nadd_executable(app a.cu)\n"
    files = {"Makefile": "all:\n\t$(MAKE) -C src\n", "src/Makefile": NVCC, "src/CMakeLists.txt": cmake}
    result = scan(files | {"src/a.cu": KERNEL + MAIN})
    assert "src/Makefile" in {advice.file for advice in result.advisories} - optional_advice(result)


@pytest.mark.parametrize(("rest", "aside"), [("", {"part/Makefile"}), ("include rest.mk\n", set())])
def test_a_build_that_was_not_read_to_its_end_sets_no_other_build_aside(scan, rest, aside):
    files = {"Makefile": NVCC + rest, "rest.mk": "ifdef X\n", "part/Makefile": NVCC}
    assert optional_advice(scan(files | {"a.cu": KERNEL, "part/a.cu": KERNEL})) == aside


def test_a_file_that_no_target_lists_is_not_a_librarys_main_program(scan):
    build = f"include config.mk\nall: lib.a app\nlib.a: k.cu\n\tnvcc -lib $< $(MORE) -o $@\n{NVCC}"
    result = scan({"Makefile": build, "k.cu": KERNEL + CALL * 9, "a.cu": MAIN, "old.cu": MAIN + CALL})
    assert [part.name for part in result.components if part.optional] == ["old.cu"]
