"""Ports that look finished and are not, beside the finished ones that they resemble."""

import pytest

CMAKE = """
    project(demo CXX)
    option(USE_HIP "Build for AMD" OFF)
    if(USE_HIP)
      enable_language(HIP)
      set_source_files_properties(a.cu PROPERTIES LANGUAGE HIP)
      add_compile_definitions(USE_HIP)
    else()
      enable_language(CUDA)
    endif()
    add_library(demo a.cu)
"""
HIP = "#include <hip/hip_runtime.h>\n"
SHIM = f"#ifdef USE_HIP\n{HIP}#define cudaFree hipFree\n#else\n#include <cuda_runtime.h>\n#endif\n"
KERNEL = "__global__ void k(int *p) { *p = 1; }\nvoid f(int *p) { k<<<1, 1>>>(p); cudaFree(p); }\n"
PORT = {"CMakeLists.txt": CMAKE, "gpu.h": SHIM, "a.cu": f'#include "gpu.h"\n{KERNEL}'}
FOR_NVIDIA = "demo: a.cu b.cu\n\tnvcc a.cu b.cu\n"


def unported(result):
    return {site.file for site in result.sites if site.minutes}


@pytest.mark.parametrize(
    ("passing", "is_ported"),
    [
        ("", False),
        ("add_definitions(-DUSE_HIP)", True),
        ("add_compile_definitions(USE_${VENDOR})", True),
        ("configure_file(config.in config.h)", True),
    ],
)
def test_an_option_must_reach_the_compiler(scan, passing, is_ported):
    result = scan(PORT | {"CMakeLists.txt": CMAKE.replace("add_compile_definitions(USE_HIP)", passing)})
    assert (result.summary.grade == "ported") == is_ported
    assert any("-D USE_HIP" in hint.message for hint in result.hints) != is_ported


@pytest.mark.parametrize(
    ("build", "test", "switches"),
    [
        ({"CMakeLists.txt": CMAKE.replace("USE_HIP", "RADEON")}, "ifdef RADEON", [("RADEON", "1")]),
        (
            {"Makefile": "amd:\n\thipcc -DVENDOR=2 a.cu\nnv:\n\tnvcc -DVENDOR=1 a.cu"},
            "if VENDOR == 2",
            [("VENDOR", "2")],
        ),
        ({"Makefile": "amd:\n\thipcc -DFAST a.cu\nnv:\n\tnvcc -DFAST a.cu"}, "ifdef FAST", []),
    ],
)
def test_a_switch_of_any_name(scan, build, test, switches):
    result = scan({"a.cu": PORT["a.cu"], "gpu.h": SHIM.replace("ifdef USE_HIP", test)} | build)
    found = result.amd_support.switches if result.amd_support else ()
    assert [(switch.name, switch.value) for switch in found] == switches
    assert (result.summary.grade == "ported") == bool(switches)


@pytest.mark.parametrize(
    ("name", "body", "verdict"),
    [
        ("cudaDeviceSynchronize", " cudaDeviceSynchronize", "auto"),
        ("cudaDeviceSynchronize", " hipDeviceSynchronise", "auto"),
        ("cudaDeviceSynchronize", "() hipStreamSynchronize(0)", "ported"),
        ("cudaGraphConditionalHandleCreate", "(...) hipGraphConditionalHandleCreate(__VA_ARGS__)", "manual"),
        ("cudaGraphConditionalHandleCreate", "(...) emulate_handle(__VA_ARGS__)", "ported"),
    ],
)
def test_a_shim_that_would_not_compile(scan, name, body, verdict):
    result = scan(f"{HIP}#define {name}{body}\nvoid f() {{ {name}(); }}")
    assert [site.verdict for site in result.sites if site.line == 3] == [verdict]


@pytest.mark.parametrize(
    ("amd", "is_ported"),
    [("void f(int *) {}", False), ("void f(int *p) { hipFree(p); }", True), ('#include "gpu.h"', True)],
)
def test_a_stub_in_place_of_the_kernels(scan, amd, is_ported):
    result = scan(PORT | {"a.cu": f"#ifdef USE_HIP\n{amd}\n#else\n{KERNEL}#endif"})
    assert (not unported(result)) == is_ported and result.summary.first_port_grade != "ported"


def test_a_twin_without_the_kernels(scan):
    files = {"meson.build": "dependency('hip')\nfiles('hip/a.cpp')", "cuda/a.cu": KERNEL}
    assert unported(scan(files | {"hip/a.cpp": f"{HIP}void f(int *) {{}}"})) == {"cuda/a.cu"}


@pytest.mark.parametrize(
    ("rules", "left"),
    [
        ("HIPCC ?= hipcc\nHIPIFY ?= hipify-perl\n", {"a.cu", "b.cu", "c.h"}),
        ("a.hip: a.cu\n\thipify-perl $< > $@\n\thipcc $@\n", {"b.cu", "c.h"}),
        ("HIPIFY = hipify-perl\n%.hip: %.cu\n\t$(HIPIFY) $< -o $@\n\thipcc $@\n", {"c.h"}),
        ("out/%: %\n\thipify-perl $< > $@\n\thipcc $@\n", set()),
        ("amd:\n\thipify-perl -inplace $(shell git ls-files)\n\thipcc a.cu b.cu\n", set()),
        ("amd:\n\thipify-perl -inplace $(NEVER_SET)\n\thipcc a.cu b.cu\n", {"a.cu", "b.cu", "c.h"}),
    ],
)
def test_hipify_converts_what_it_is_given(scan, rules, left):
    files = {"a.cu": f'#include "c.h"\n{KERNEL}', "b.cu": KERNEL, "c.h": "#include <cuda_runtime.h>"}
    assert unported(scan(files | {"Makefile": FOR_NVIDIA + rules})) == left


@pytest.mark.parametrize(
    "refusal",
    [
        'if torch.version.hip:\n    print("ROCm is not supported")\n    exit(1)',
        "IS_ROCM = torch.version.hip is not None\nif IS_ROCM:\n    raise SystemExit(1)",
        "if not torch.version.cuda or torch.version.hip:\n    raise SystemExit(1)",
    ],
)
def test_a_refusal_is_no_amd_build(scan, refusal):
    imports = "import torch\nfrom torch.utils.cpp_extension import CUDAExtension"
    result = scan({"setup.py": f'{imports}\n{refusal}\nCUDAExtension("ops", ["a.cu"])', "a.cu": KERNEL})
    assert (result.amd_support, unported(result)) == (None, {"a.cu"})


@pytest.mark.parametrize(
    ("stop", "is_ported"),
    [('message(FATAL_ERROR "Unfinished")', False), ('if(WIN32)\nmessage(FATAL_ERROR "No")\nendif()', True)],
)
def test_an_amd_build_that_stops_at_once(scan, stop, is_ported):
    script = CMAKE.replace("enable_language(HIP)", f"{stop}\nenable_language(HIP)")
    assert (not unported(scan(PORT | {"CMakeLists.txt": script}))) == is_ported


def test_a_switch_that_is_only_set_to_zero(scan):
    files = {"a.cu": PORT["a.cu"], "gpu.h": SHIM.replace("ifdef", "if")}
    assert "a.cu" in unported(scan(files | {"Makefile": "all:\n\tnvcc -DUSE_HIP=0 a.cu"}))


def test_a_precompiled_header_is_force_included(scan):
    script = f"{CMAKE}target_precompile_headers(demo PRIVATE gpu.h)"
    assert scan(PORT | {"CMakeLists.txt": script, "a.cu": KERNEL}).summary.grade == "ported"


@pytest.mark.parametrize(("header", "grade"), [("", "mechanical"), (HIP, "ported")])
def test_a_launch_is_ported_only_in_hip_code(scan, header, grade):
    assert scan(f"{header}__global__ void k() {{}}\nvoid f() {{ k<<<1, 1>>>(); }}").summary.grade == grade


@pytest.mark.parametrize(("rest", "is_ported"), [("", False), ("__global__ void other() {}", True)])
def test_skipping_every_kernel_is_no_port(scan, rest, is_ported):
    summary = scan(f"#if !defined(__HIP_PLATFORM_AMD__)\n{KERNEL}#endif\n{rest}").summary
    assert (summary.grade == "ported") == (summary.first_port_grade == "ported") == is_ported


@pytest.mark.parametrize(
    ("code", "is_ported"),
    [
        (f'{KERNEL}#include "gpu.h"\n', False),
        (f'#include "gpu.h"\n#undef cudaFree\n{KERNEL}', False),
        (f'#include "gpu.h"\n#include "undo.h"\n{KERNEL}', False),
        (f'#include "gpu.h"\n{KERNEL}#include "undo.h"\n', True),
        (f'#include "gpu.h"\n#undef cudaFree\n#define cudaFree hipFree\n{KERNEL}', True),
        ('#define DROP(p) do { cudaFree(p); } while (0)\n#include "gpu.h"\nvoid f() { DROP(0); }', True),
    ],
)
def test_a_shim_counts_where_its_macros_are_in_force(scan, code, is_ported):
    result = scan(PORT | {"a.cu": code, "undo.h": "#undef cudaFree\n"})
    assert (result.summary.grade == "ported") == is_ported


@pytest.mark.parametrize(
    ("test", "is_ported"),
    [
        ("if(FALSE)", False),
        ("if(0 AND USE_HIP)", False),
        ("if(FALSE OR USE_HIP)", True),
        ("if(0)\nelseif(USE_HIP)", True),
    ],
)
def test_an_amd_arm_that_never_runs(scan, test, is_ported):
    result = scan(PORT | {"CMakeLists.txt": CMAKE.replace("if(USE_HIP)", test)})
    assert (result.summary.grade == "ported") == is_ported


ARM = "enable_language(HIP)\nadd_compile_definitions(USE_HIP)\nset_property(SOURCE a.cu PROPERTY LANGUAGE HIP)\n"
RULE = "amd:\n\thipcc -DUSE_HIP a.cu\n"


@pytest.mark.parametrize(
    ("name", "text", "is_ported"),
    [
        ("CMakeLists.txt", f"#[[\n{ARM}]]", False),
        ("CMakeLists.txt", f"function(f)\n{ARM}endfunction()", False),
        ("CMakeLists.txt", f"macro(f)\n{ARM}endmacro()\nif(ON_RADEON)\nf()\nendif()", True),
        ("CMakeLists.txt", f"set(USE_HIP OFF)\nif(USE_HIP)\n{ARM}endif()", False),
        ("CMakeLists.txt", f'set(USE_HIP OFF CACHE BOOL "" FORCE)\nif(USE_HIP)\n{ARM}endif()', False),
        ("CMakeLists.txt", f'set(USE_HIP OFF CACHE BOOL "")\nif(USE_HIP)\n{ARM}endif()', True),
        ("CMakeLists.txt", f"if(USE_HIP AND NOT USE_HIP)\n{ARM}endif()", False),
        ("CMakeLists.txt", f"if(WIN32)\n{ARM}endif()", False),
        ("CMakeLists.txt", f'option(A "")\noption(B "" ON)\nif(A AND NOT B)\n{ARM}endif()', True),
        ("CMakeLists.txt", f'set(V nv CACHE STRING "")\nstring(TOUPPER ${{V}} U)\nif(U STREQUAL "RED")\n{ARM}endif()', True),
        ("CMakeLists.txt", f'if(USE_HIP)\nmessage(FATAL_ERROR "no")\nendif()\nif(USE_HIP)\n{ARM}endif()', False),
        ("CMakeLists.txt", f'if(USE_HIP)\nif(NOT DEFINED ARCH)\nmessage(FATAL_ERROR "?")\nendif()\n{ARM}endif()', True),
        ("CMakeLists.txt", f"return()\n{ARM}", False),
        ("CMakeLists.txt", "# include(amd.cmake)\n# add_subdirectory(amd)", False),
        ("CMakeLists.txt", "include(amd.cmake)", True),
        ("Makefile", f"define UNUSED\n{RULE}endef", False),
        ("Makefile", f"define USED\n{RULE}endef\n$(eval $(USED))", True),
        ("Makefile", f"ifeq (0,1)\n{RULE}endif", False),
        ("Makefile", f"override READY = 0\nifeq ($(READY),1)\n{RULE}endif", False),
        ("Makefile", f"ifeq ($(GPU),red)\n{RULE}endif", True),
        ("Makefile", f"ifdef USE_HIP\n$(error not yet)\nendif\nifdef USE_HIP\n{RULE}endif", False),
    ],
)  # fmt: skip
def test_only_an_amd_build_that_can_run_counts(scan, name, text, is_ported):
    start = "all:\n\tnvcc a.cu" if name == "Makefile" else "project(p CXX)\nadd_library(p a.cu)"
    files = {"gpu.h": SHIM, "a.cu": PORT["a.cu"], name: f"{start}\n{text}\n"}
    result = scan(files | ({} if name == "Makefile" else {"amd.cmake": ARM, "amd/CMakeLists.txt": ARM}))
    assert (result.summary.grade == "ported") == is_ported == bool(result.amd_support)


def test_cmake_converts_only_what_it_gives_to_hipify(scan):
    step = "add_custom_command(OUTPUT a.hip COMMAND hipify-perl ${CMAKE_SOURCE_DIR}/a.cu -o a.hip)"
    script = f"project(p HIP)\n{step}\nadd_library(p a.hip b.cu)"
    assert unported(scan({"CMakeLists.txt": script, "a.cu": KERNEL, "b.cu": KERNEL})) == {"b.cu"}


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"BUILD.bazel": 'cuda_library(srcs = ["a.cu"])'}, "read: BUILD.bazel belongs to a build system"),
        ({"CMakeLists.txt": "project(p)\nif("}, "read: CMakeLists.txt cannot be parsed at line 2"),
        ({"CMakeLists.txt": "project(p)\ninclude(absent.cmake)"}, "understood: at CMakeLists.txt:2"),
        (
            {"CMakeLists.txt": "project(p)\nfile(STRINGS l S)\nadd_library(p ${S})"},
            "sources that are not known",
        ),
        ({"CMakeLists.txt": CMAKE, "BUILD": ""}, ""),
    ],
)
def test_the_screen_says_where_a_build_was_not_read(write, cli, files, line):
    screen = " ".join(cli("scan", write(files | {"a.cu": KERNEL}), "-j1").stdout.split())
    assert line in screen and ("The build was not fully" in screen) == bool(line)


@pytest.mark.parametrize(("scope", "left"), [("PRIVATE", {"b.cu"}), ("PUBLIC", set())])
def test_a_header_forced_on_one_target(scan, scope, left):
    script = f"{CMAKE}add_library(more b.cu)\ntarget_link_libraries(more demo)\n"
    script += f"target_compile_options(demo {scope} -include gpu.h)"
    assert unported(scan(PORT | {"CMakeLists.txt": script, "a.cu": KERNEL, "b.cu": KERNEL})) == left


def test_an_amd_build_that_names_an_absent_source(scan):
    result = scan(PORT | {"CMakeLists.txt": CMAKE.replace("a.cu", "a.cu gen/kernels.cu")})
    assert result.summary.grade == "not-sized" and "gen/kernels.cu" in result.summary.grade_reason


def test_a_cu_name_for_a_cpp_file_keeps_it_in_the_first_port(scan):
    script = "project(demo CUDA)\nadd_library(demo a.cu entry.cu)"
    result = scan({"CMakeLists.txt": script, "a.cu": KERNEL, "entry.cpp": "void g() { cudaFree(0); }"})
    required = {part.name for part in result.components if not part.optional}
    assert {site.file for site in result.sites if site.component in required} == {"a.cu", "entry.cpp"}
