"""Code that is no sure fault, beside the fault that it looks like."""

import json

from marks import check


def test_a_template_parameter_is_not_seen_outside_its_template(scan):
    source = """
        template <typename T, typename arch, int Stages> struct Launcher {};
        template <class T> __device__ void load(T* p) { arch::fetch<T, 4>(p); } // expect: nothing
        template <class T, class arch> __device__ void store(T* p) { arch::put<T, 4>(p); } // expect: missing-template
    """
    check(scan, source)


def test_a_friend_of_a_dependent_base_needs_no_this(scan):
    source = """
        template <class T> struct Box {
          __device__ friend T content(const Box& box) { return box.value; }
          __device__ T size() { return 1; }
          T value;
        };
        template <class T> struct Flags : Box<T> {
          __device__ T get(Flags other) { return content(other); } // expect: nothing
          __device__ T count() { return size(); } // expect: missing-this
        };
    """
    check(scan, source)


def test_a_class_that_each_side_defines_for_itself(scan):
    files = {
        "a.cu": '#ifdef ON_GPU\n#include "gpu.h"\n#else\n#include "host.h"\n#endif',
        "gpu.h": "struct Number { __device__ int sign(); __device__ int size(); };",
        "host.h": 'struct Number { __host__ int sign(); __device__ int size(); };\n#include "host.inl"',
        "host.inl": """
            int Number::sign() { return 0; } // expect: nothing
            int Number::size() { return 0; } // expect: missing-attributes
        """,
    }
    check(scan, files)


def test_a_size_that_is_cut_anyway_is_only_reviewed(scan):
    source = """
        __global__ void k();
        void run(size_t n, size_t most) {
          int blocks = min(n, most); // expect: possible-host-min-max
          dim3 grid = dim3(min(n, most)); // expect: possible-host-min-max
          dim3 block(min(n, most)); // expect: possible-host-min-max
          grid.y = min(n, most); // expect: possible-host-min-max
          size_t bytes = min(n, most); // expect: host-min-max
        }
    """
    check(scan, source)


def test_an_arm_for_one_gpu_leaves_hip_the_arm_of_the_newest(scan):
    source = """
        __global__ void k(float* y) {
        #if __CUDA_ARCH__ == 750 // expect: version-fallback
          *y = __ldcv(y); // expect: bypassed
        #else
          __trap(); // expect: manual
          *y = 1;
        #endif
        }
    """
    check(scan, source)


def test_a_fallback_may_be_a_bare_macro(scan):
    source = """
        __device__ void f(int* y) {
        #if __CUDA_ARCH__ >= 800 // expect: unproven-fallback
          FAST_PATH;
          y[1] = y[0];
        #else
          SLOW_PATH;
        #endif
        }
    """
    check(scan, source)


def test_a_floor_of_compute_capability_7_is_only_reviewed(scan):
    source = """
        bool is_recent(cudaDeviceProp& p) { return p.major >= 7; } // expect: capability-floor
        bool has_tf32(cudaDeviceProp& p) { return p.major >= 8; } // expect: capability-test
    """
    check(scan, source)


def test_error_names_count_again_once_the_fix_defines_their_guard(write, cli):
    source = """
        #include <cuda_runtime.h>
        #ifdef __DRIVER_TYPES_H__
        int kind(cudaError_t error) {
          switch (error) { case cudaErrorInvalidTextureBinding: return 1; default: return 0; }
        }
        #endif
        int wait() { return kind(cudaDeviceSynchronize()); }
    """
    root = write({"a.cu": source})

    def manual():
        sites = json.loads(cli("scan", root, "--format", "json", "-j1").stdout)["sites"]
        return {(site["rule"], site["fixable"]) for site in sites if site["verdict"] == "manual"}

    assert manual() == {("guarded-error-switch", False)}
    cli("fix", root, "--write", "--allow-no-vcs")
    assert ("unsupported", False) in manual()


def test_a_redefined_keyword_does_not_reach_a_neighbours_functions(scan):
    files = {
        "a.cu": '#include "memory.h"\n#include "field.h"\n',
        "memory.h": "inline int get(void **p) { return cudaMallocHost(p, 4); }\n",
        "field.h": "#define inline __device__ __forceinline__\ninline int take(void **p) { return cudaMallocHost(p, 4); }\n",
    }
    assert [site.file for site in scan(files).sites if site.rule == "dynamic-parallelism"] == ["field.h"]


def test_attributes_reach_a_declaration_past_an_if_that_is_not_taken(scan):
    code = """
        __host__ __device__
        #if defined(_OPENMP)
        typedef struct { float x; } pair;
        #endif
        inline float distance(float a);
        __host__ __device__ inline float distance(float a) { return a; }
        """
    assert not [site for site in scan(code).sites if "attributes" in site.rule]
    assert [site.rule for site in scan(code.replace("__host__ __device__\n", "\n")).sites] == [
        "different-attributes"
    ]
