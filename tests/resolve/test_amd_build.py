import pytest

from marks import check

CMAKE = """
    project(demo CXX)
    option(USE_HIP "Build for AMD" OFF)
    if(USE_HIP)
      enable_language(HIP)
      set_source_files_properties(a.cu PROPERTIES LANGUAGE HIP)
      add_compile_definitions(USE_HIP)
      %s
    else()
      enable_language(CUDA)
    endif()
    add_library(demo a.cu)
"""
RENAMES = "#include <hip/hip_runtime.h>\n#define cudaFree hipFree\n"
KERNEL = "__global__ void k() {}\nvoid f() { k<<<1, 1>>>(); cudaFree(0); }\n"
PORT = {
    "CMakeLists.txt": CMAKE % "",
    "gpu.h": f"#ifdef USE_HIP\n{RENAMES}#else\n#include <cuda_runtime.h>\n#endif",
    "a.cu": f'#include "gpu.h"\n{KERNEL}',
}
SETUP = """
    import torch
    from torch.utils.cpp_extension import CUDAExtension
    %s
    CUDAExtension("ops", ["a.cu"])
"""


def verdicts(result, file="a.cu"):
    return {site.verdict for site in result.sites if site.file == file}


def test_a_finished_port_reads_as_finished(scan):
    result = scan(PORT)
    support, summary = result.amd_support, result.summary
    assert (summary.grade, summary.minutes, summary.first_port_minutes) == ("ported", 0, 0)
    assert (support.has_build, support.file, support.line) == (True, "CMakeLists.txt", 4)
    assert [(switch.name, switch.file, switch.line) for switch in support.switches] == [
        ("USE_HIP", "CMakeLists.txt", 2)
    ]
    assert "USE_HIP (CMakeLists.txt:2)" in support.sentence and not result.hints


@pytest.mark.parametrize("options", [{"amd_build": False}, {"undefines": ["USE_HIP"]}])
def test_the_user_can_turn_it_off(scan, options):
    result = scan(PORT, **options)
    assert verdicts(result) == {"auto"} and not (result.amd_support and result.amd_support.switches)
    assert result.yardstick.amd_build == options.get("amd_build", True)


def test_adding_the_switch_changes_no_yardstick(scan):
    assert scan({"a.cu": KERNEL}).yardstick == scan(PORT).yardstick


def test_a_switch_that_no_build_sets_is_only_pointed_out(scan):
    result = scan(PORT | {"CMakeLists.txt": "project(demo CUDA) # USE_HIP and hipcc, one day"})
    assert result.amd_support is None and verdicts(result) == {"auto"}
    assert any("-D USE_HIP" in hint.message for hint in result.hints)


def test_the_build_above_the_scanned_folder_counts(write, cli):
    root = write(
        {
            ".git/HEAD": "",
            "Makefile": "all:\n\thipcc -DUSE_HIP src/a.cu",
            "src/gpu.h": PORT["gpu.h"],
            "src/a.cu": PORT["a.cu"],
        }
    )
    assert "USE_HIP (../Makefile:2)" in " ".join(cli("scan", root / "src", "-j1").stdout.split())


def test_what_the_port_missed_still_counts(scan):
    code = """
        #include "gpu.h"
        __global__ void k(int *p) {
          *p = __shfl_sync(0xffffffff, *p, 0); // expect: manual
        #ifdef HIP_HAS_WIDE_LOADS
          fast();
        #else
          __brkpt(); // expect: manual
        #endif
        }
        void f() { k<<<1, 1>>>(0); // expect: ported
          cudaMemset(0, 0, 0); } // expect: manual
    """
    check(scan, PORT | {"a.cu": code, "CMakeLists.txt": CMAKE % "option(HIP_HAS_WIDE_LOADS x OFF)"})


def test_an_arm_for_amd_beats_the_one_for_nvidia_before_it(scan):
    code = """
        #if defined(WITH_CUDA)
        #include <mma.h> // expect: ported
        #elif defined(USE_HIP)
        #include <hip/hip_runtime.h>
        #endif
        #ifdef WITH_CUDA
        void f() { cudaFree(0); } // expect: auto
        #endif
    """
    check(scan, PORT | {"a.cu": code})


def test_a_shim_holds_under_the_old_switch_for_gpu_code(scan):
    assert verdicts(scan(PORT | {"a.cu": f"#if HAVE_CUDA == 1\n{PORT['a.cu']}#endif"})) == {"ported"}


def test_a_switch_with_a_value(scan):
    code = """
        #define BACKEND_CUDA 1
        #define BACKEND_HIP 2
        #if BACKEND == BACKEND_CUDA
        #include <mma.h> // expect: ported
        #elif BACKEND == BACKEND_HIP
        #include <hip/hip_runtime.h>
        #endif
    """
    check(scan, {"a.cu": code, "Makefile": "all:\n\thipcc -DBACKEND=BACKEND_HIP a.cu"})


@pytest.mark.parametrize(("flags", "verdict"), [("", "manual"), ("-D__HIP_PLATFORM_HCC__", "ported")])
def test_a_retired_macro_holds_only_if_the_build_passes_it(scan, flags, verdict):
    code = "#ifdef __HIP_PLATFORM_HCC__\n#include <hip/hip_runtime.h>\n#else\n#include <mma.h>\n#endif"
    result = scan({"a.cu": code, "Makefile": f"all:\n\thipcc {flags} a.cu"})
    assert verdicts(result) == {verdict}
    assert any("no longer defines" in hint.message for hint in result.hints) == (not flags)


@pytest.mark.parametrize(
    ("build", "verdict"),
    [
        ({"Makefile": "all:\n\thipcc -include compat/names.h a.cu"}, "ported"),
        ({"Makefile": "NAMES = $(TOP)/compat/names.h\nall:\n\thipcc -include $(NAMES) a.cu"}, "ported"),
        (
            {"CMakeLists.txt": CMAKE % 'add_compile_options("SHELL:-include ${ROOT}/compat/names.h")'},
            "ported",
        ),
        ({"build.rs": 'cc.compiler("hipcc").flag("-include").flag("compat/names.h");'}, "ported"),
        ({"Makefile": "-include compat/names.h\nall:\n\thipcc a.cu"}, "auto"),
        ({"Makefile": "all:\n\thipcc a.cu"}, "auto"),
    ],
)
def test_force_included_headers(scan, build, verdict):
    assert verdicts(scan({"a.cu": KERNEL, "compat/names.h": RENAMES} | build)) == {verdict}


@pytest.mark.parametrize(("command", "verdict"), [("hipcc -Ishadows", "ported"), ("nvcc", "auto")])
def test_shadow_headers_count_where_the_build_has_them(scan, command, verdict):
    code = f"#include <cuda_runtime.h>\n{KERNEL}"
    result = scan({"a.cu": code, "shadows/cuda_runtime.h": RENAMES, "Makefile": f"all:\n\t{command} a.cu"})
    assert verdicts(result) == {verdict}
    assert any("pass it with -I" in hint.message for hint in result.hints) == (verdict == "auto")


def test_an_own_header_with_nvidias_name_is_no_shadow(scan):
    check(
        scan,
        {
            "util/cuda.h": RENAMES,
            "b.cu": '#include "util/cuda.h"',
            "a.cu": "#include <cuda.h> // expect: auto",
        },
    )


def test_a_rename_cures_only_what_a_converter_would(scan):
    check(
        scan,
        """
        #include <hip/hip_runtime.h>
        #include <hipcub/hipcub.hpp>
        namespace cub = hipcub;
        #define cudaGraphConditionalHandleCreate hipGraphConditionalHandleCreate
        #define cudaCtxResetPersistingL2Cache() hipSuccess
        void f() {
          cudaGraphConditionalHandleCreate(&h, g); // expect: manual
          cudaCtxResetPersistingL2Cache(); // expect: ported
          cub::DeviceReduce::Sum(t, n, a, b, 1); // expect: ported
        }
    """,
    )


@pytest.mark.parametrize(
    ("build", "verdict"),
    [
        ({"setup.py": SETUP % "flags = [] if torch.version.hip else ['-O3']"}, "ported"),
        ({"setup.py": SETUP % ""}, "auto"),
        ({"setup.py": SETUP % "if torch.version.hip:\n        raise RuntimeError('no')"}, "auto"),
        ({"setup.py": SETUP % "assert torch.version.hip is None"}, "auto"),
        ({"Makefile": "all:\n\thipify-perl a.cu > out.cpp\n\thipcc out.cpp"}, "ported"),
        ({"Makefile": "all:\n\tnvcc a.cu", "hipify.sh": "hipify-perl a.cu"}, "auto"),
    ],
)
def test_conversion_counts_only_in_a_build_for_amd(scan, build, verdict):
    assert verdicts(scan({"a.cu": KERNEL} | build)) == {verdict}


def test_an_amd_build_of_other_code_earns_nothing(scan):
    script = """
        import torch
        from torch.utils.cpp_extension import CUDAExtension
        on_amd = False
        if torch.version.hip:
            on_amd = True
        if on_amd:
            CUDAExtension("ops", ["other.cpp"])
        else:
            CUDAExtension("ops", ["a.cu"])
    """
    result = scan({"setup.py": script, "a.cu": KERNEL, "other.cpp": "#include <hip/hip_runtime.h>"})
    assert verdicts(result) == {"auto"} and result.summary.first_port_minutes > 0
    assert "without the kernels" in result.amd_support.sentence


def test_a_second_back_end(scan):
    hip = "#include <hip/hip_runtime.h>\n" + KERNEL.replace("cuda", "hip")
    files = {
        "meson.build": "dependency('hip')\nfiles('hip/a.cpp', 'hip/b.cpp')",
        **dict.fromkeys(("hip/a.cpp", "hip/b.cpp"), hip),
        **dict.fromkeys(("cuda/a.cu", "cuda/b.cu", "cuda/extra.cu"), KERNEL),
    }
    result = scan(files)
    assert {site.rule for site in result.sites if site.file == "cuda/a.cu"} == {"hip-twin"}
    assert verdicts(result, "cuda/extra.cu") == {"auto"}
    assert result.summary.first_port_minutes == 0 < result.summary.minutes
    stub = scan(files | {"hip/a.cpp": "#include <hip/hip_runtime.h>\nvoid later() {}"})
    assert verdicts(stub, "cuda/a.cu") == {"auto"}


def test_what_stands_under_nvccs_macro_alone_is_optional(scan):
    code = """
        #include "gpu.h"
        #if defined(__CUDACC__) || defined(__HIPCC__) // expect: nothing
        __global__ void k() {}
        #endif
        #ifdef __CUDACC__
        __device__ void g() { __brkpt(); } // expect: manual
        #endif
    """
    result = check(scan, PORT | {"a.cu": code})
    assert [site.component for site in result.sites if site.verdict == "manual"] == ["CUDA only"]


def test_a_vendored_amd_build_is_not_the_projects(scan):
    result = scan({f"third_party/lib/{name}": text for name, text in PORT.items()} | {"a.cu": KERNEL})
    assert not result.amd_support.has_build and verdicts(result) == {"auto"}


@pytest.mark.parametrize(
    ("amd", "cuda", "component"),
    [
        ("", "k<<<1, 1>>>();\ncudaMemset(0, 0, 0);", "left out for AMD"),
        ('throw "not on AMD";', "cudaMemset(0, 0, 0);\ncudaMemset(0, 0, 0);", "left out for AMD"),
        ("#error not yet", "cudaMemset(0, 0, 0);\ncudaMemset(0, 0, 0);", "core"),
        ("hipMemset(0, 0, 0);", "k<<<1, 1>>>();\ncudaMemset(0, 0, 0);", None),
        ("abort();", 'asm("trap;");', None),
        ("", "cudaMemset(0, 0, 0);", None),
    ],
)
def test_giving_up_is_no_port(scan, amd, cuda, component):
    code = f"{PORT['a.cu']}void g() {{\n#ifdef USE_HIP\n{amd}\n#else\n{cuda}\n#endif\n}}"
    priced = [site for site in scan(PORT | {"a.cu": code}).sites if site.minutes and site.line > 4]
    assert {site.component for site in priced} == {component} - {None}


def test_a_build_that_needs_cudas_switch_too_keeps_its_kernels(scan):
    script = """
        project(demo CXX)
        option(USE_CUDA "GPU code" OFF)
        option(USE_ROCM "Compile it for AMD" OFF)
        if(USE_ROCM)
          enable_language(HIP)
        endif()
        add_library(demo host.cpp)
        if(USE_CUDA)
          target_sources(demo PRIVATE a.cu)
        endif()
    """
    header = "#ifdef USE_ROCM\n#define ON_AMD\n#endif\n__device__ inline void helper() {}"
    files = {"CMakeLists.txt": script, "gpu.h": header, "host.cpp": '#include "gpu.h"', "a.cu": PORT["a.cu"]}
    summary = scan(files).summary
    assert summary.first_port_minutes == summary.minutes > 0


@pytest.mark.parametrize(("folder", "edits"), [("src", 0), ("other", 1)])
def test_the_cuda_build_beside_an_amd_build_needs_no_edit(scan, folder, edits):
    files = {
        "src/gpu.h": PORT["gpu.h"],
        "src/a.cu": PORT["a.cu"],
        "src/Makefile.hip": "all:\n\thipcc -DUSE_HIP a.cu",
    }
    more = {f"{folder}/Makefile": "all:\n\tnvcc b.cu", f"{folder}/b.cu": KERNEL}
    assert scan(files | more).summary.setup_edits == edits


def test_a_build_file_with_a_twin_for_hip_needs_no_edit(scan):
    flags = dict.fromkeys(
        ["cuda/flags.cmake", "hip/flags.cmake", "all.cmake"], "add_compile_options(-Werror)"
    )
    files = PORT | flags | {"b.cu": "void release(void* p) { cudaFree(p); }"}
    edited = {a.file for a in scan(files).advisories if a.rule == "warnings-as-errors" and a.needs_edit}
    assert edited == {"hip/flags.cmake", "all.cmake"}


def test_an_amd_build_of_another_back_end_is_only_named(scan):
    files = {"meson.build": "dependency('hip')", "sycl.cpp": "#include <hip/hip_runtime.h>", "a.cu": KERNEL}
    result = scan(files | {"Makefile": "all:\n\tnvcc a.cu"})
    assert "without the kernels" in result.amd_support.sentence and result.summary.setup_edits == 1


@pytest.mark.parametrize(("flags", "verdict"), [("-Ideps/libhipcxx/include", "ported"), ("", "manual")])
def test_a_library_that_the_build_brings_along(scan, flags, verdict):
    code = f"""
        #include <hip/hip_runtime.h>
        #include <cuda/std/optional> // expect: {verdict}
        cuda::std::optional<int> a; // expect: {verdict}
        #ifdef __HIPCC__
        namespace lib = std;
        #else
        namespace lib = cuda::std;
        #endif
        lib::array<int, 2> b; // expect: nothing
    """
    check(scan, {"a.cu": code, "Makefile": f"all:\n\thipcc {flags} a.cu"})


RULE = "app: a.cu\n\t$(GPU) $(FLAGS) $< -o $@\n"
FRAGMENT = "GPU = hipcc\nFLAGS += -DUSE_HIP -DCUDA_VERSION=11000\n"
CONFIGURE = "#!/bin/sh\nhipcc -c probe.cpp && cat mk/amd.mk >> config.mk\n"


@pytest.mark.parametrize(
    ("files", "is_credited"),
    [
        ({"mk/amd.mk": FRAGMENT}, True),
        ({"mk/amd.mk": FRAGMENT, "Makefile": f"-include config.mk\n{RULE}", "configure": CONFIGURE}, True),
        ({"mk/amd.mk": FRAGMENT, "Makefile": f"GPU = nvcc\n{RULE}"}, False),
        ({"mk/amd.mk": FRAGMENT, "Makefile": f"include $(SDK)/config.mk\n{RULE}"}, False),
        ({"mk/amd.mk": "# GPU = hipcc\n# FLAGS = -DUSE_HIP\nFLAGS = -O2\n"}, False),
        ({"mk/amd.mk": "UNUSED = hipcc -DUSE_HIP -DCUDA_VERSION=11000\n"}, False),
        ({"mk/amd.mk": f"ifeq (a,b)\n{FRAGMENT}endif\n"}, False),
        ({"third_party/lib/amd.mk": FRAGMENT}, False),
        ({"other/amd.mk": FRAGMENT, "other/Makefile": "all:\n"}, False),
    ],
)
def test_a_fragment_that_a_generated_makefile_may_hold_supplies_its_definitions(scan, files, is_credited):
    code = {"gpu.h": PORT["gpu.h"], "a.cu": f"{PORT['a.cu']}#if CUDA_VERSION >= 11000\nint recent;\n#endif\n"}
    support = scan(code | {"Makefile": f"include config.mk\n{RULE}"} | files).amd_support
    switches = {(switch.name, switch.file) for switch in support.switches} if support else set()
    assert bool(support and support.has_build) == is_credited
    assert switches == ({("USE_HIP", "mk/amd.mk"), ("CUDA_VERSION", "mk/amd.mk")} if is_credited else set())
