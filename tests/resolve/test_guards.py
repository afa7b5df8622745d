import json

import pytest

from marks import check

TRAP = "__device__ void f() { __trap(); }"


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("#ifdef __HIP_PLATFORM_AMD__", "manual"),
        ("#ifndef USE_ROCM", "manual"),
        ("#if defined(__HIP_PLATFORM_NVIDIA__) && FAST", "ported"),
        ("#if !defined(__HIPCC__) || FAST", "manual"),
        ("#ifdef __CUDACC__", "manual"),
        ("#if UNKNOWN", "manual"),
        ("#ifndef __HIP_DEVICE_COMPILE__", "manual"),
        ("#if defined(__HIPCC__)\n#elif FAST", "ported"),
        ("#ifdef __HIPCC__\n#define ON_AMD 1\n#endif\n#if !ON_AMD", "ported"),
        ("#ifndef LEVEL\n#define LEVEL 0\n#endif\n#if LEVEL", "manual"),
        ("#define LEVEL 0\n#if FAST\n#undef LEVEL\n#define LEVEL 1\n#endif\n#if LEVEL", "manual"),
    ],
)
def test_conditions(scan, condition, verdict):
    assert scan(f"{condition}\n{TRAP}\n#endif").sites[-1].verdict == verdict


def test_macros_come_through_guarded_headers(scan):
    check(
        scan,
        {
            "config.h": "#ifndef CONFIG_H\n#define CONFIG_H\n#ifdef __HIPCC__\n#define AMD\n#endif\n#endif",
            "a.cu": '#include "config.h"\n#ifndef AMD\n#include "nvidia.cuh"\n#endif',
            "nvidia.cuh": TRAP + " // expect: ported",
        },
    )


SHIMMED = {
    "shim.h": "#include <hip/hip_runtime.h>\n#define cudaMalloc hipMalloc\n#define __trap() abort()",
    "a.cu": """
        #ifdef MY_AMD
        #include "shim.h"
        #endif
        void f() {
          cudaMalloc(&p, 1); // expect: ported
          __trap(); // expect: ported
          cudaFree(p); // expect: auto
          __brkpt(); // expect: manual
        }
    """,
}


def test_a_shim_covers_only_what_it_maps(scan):
    assert check(scan, SHIMMED, defines=["MY_AMD"]).hints == ()


def test_an_unknown_switch_is_pointed_out(scan):
    result = scan(SHIMMED)
    assert [site.verdict for site in result.sites if site.file == "a.cu"] == [
        "auto",
        "manual",
        "auto",
        "manual",
    ]
    assert [(hint.file, hint.line) for hint in result.hints] == [("a.cu", 1)]
    assert "-D MY_AMD" in result.hints[0].message


def test_undefine(scan):
    assert scan(f"#ifdef FAST\n{TRAP}\n#endif", undefines=["FAST"]).summary.ported_sites == 1


def test_version_tests(scan):
    check(
        scan,
        """
        __device__ void f() {
        #if __CUDA_ARCH__ >= 610 // expect: version-fallback
          x = __dp4a(a, b, 0); // expect: bypassed
        #else
          x = slow(a, b);
        #endif
        #if __CUDA_ARCH__ >= 800 // expect: vanishing-code
          __nanosleep(1); // expect: manual
        #else
          assert(false);
        #endif
        #if !defined(__CUDA_ARCH__) // expect: host-branch-on-device
          log();
        #endif
        #if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) // expect: nothing
          on_device();
        #else
          cudaFree(0); // expect: manual
        #endif
        }
        #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600 // expect: nothing
        __device__ double atomicAdd(double* a, double v) { return 0; } // expect: ported
        #endif
        #if CUDART_VERSION < 11000 // expect: version-refusal
        #error too old
        #endif
        #if CUDART_VERSION >= 9000 // expect: version-fallback
        #define __shfl_up(v, d) __shfl_up_sync(0xffffffff, v, d) // expect: bypassed
        #endif
        #if __CUDA_ARCH__ >= 700 // expect: version-fallback
        __device__ int __shfl(int v, int i) { return __shfl_sync(~0u, v, i); } // expect: bypassed
        #endif
        #ifdef __DRIVER_TYPES_H__ // expect: vanishing-code
        void check(int status) {}
        #endif
        #ifdef NVJPEGAPI // expect: nothing
        nvjpegStatus_t never_included; // expect: ported
        #endif
        int version = CUDART_VERSION; // expect: version-value
    """,
    )


def test_kernels_for_nvcc_alone(scan):
    guarded = f"#ifdef __NVCC__\n{TRAP}\n#endif\n"
    assert [site.rule for site in scan(guarded).sites] == ["compiler-guard", "device-trap"]
    assert [site.verdict for site in scan(guarded + "#ifdef __HIPCC__\nint a;\n#endif").sites] == ["ported"]


def test_compile_commands_give_files_paths_and_defines(write, cli):
    root = write(
        {
            "built.cu": f"#include <own.h>\n#if !PORTED\n{TRAP}\n#endif\nvoid g() {{ cudaOwn(); }}",
            "unbuilt.cu": TRAP,
            "x/own.h": "void cudaOwn(); cudaStream_t s;",
            "y/own.h": "cudaEvent_t e;",
            "build/paths.rsp": "-I ../x",
        }
    )
    entry = {
        "directory": ".",
        "file": "../built.cu",
        "command": "nvcc -DPORTED=1 --options-file paths.rsp -c x",
    }
    (root / "build/db.json").write_text(json.dumps([entry]))
    result = json.loads(
        cli("scan", root, "--compile-commands", root / "build/db.json", "--format", "json").stdout
    )
    assert [(site["file"], site["verdict"]) for site in result["sites"]] == [
        ("built.cu", "ported"),
        ("x/own.h", "auto"),
    ]


def test_a_macro_for_the_hip_name_is_a_shim_too(scan):
    check(
        scan,
        """
        #ifdef __HIP_PLATFORM_AMD__
        #define hipblasHgemm our_hgemm
        #endif
        void f() { cublasHgemm(h); } // expect: ported
    """,
    )


@pytest.mark.parametrize(
    ("fallback", "rule"),
    [
        ("return;", "vanishing-code"),
        ("MY_UNUSED(p); NO_DEVICE_CODE;", "vanishing-code"),
        ('if (threadIdx.x == 0) printf("no"); abort();', "vanishing-code"),
        ('printf("slow"); slow(p);', "version-fallback"),
    ],
)
def test_a_fallback_that_only_gives_up_is_none(scan, fallback, rule):
    code = f"__global__ void k(int* p) {{\n#if __CUDA_ARCH__ >= 800\nfast(p);\n#else\n{fallback}\n#endif\n}}"
    assert [site.rule for site in scan(code).sites] == [rule]
