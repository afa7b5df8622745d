import pytest

from marks import check


def test_a_site_has_its_place_and_context(scan):
    (site,) = scan("""
        void Pool::grow(int n) {
          /* é */ cudaMemcpy(a, b, n,
                     cudaMemcpyHostToDevice);
        }
    """).sites
    assert (site.file, site.line, site.end_line, site.column) == ("a.cu", 2, 3, 11)
    assert (site.symbol, site.hip, site.function, site.kind) == (
        "cudaMemcpy",
        "hipMemcpy",
        "Pool::grow",
        "call",
    )
    assert (site.verdict, site.minutes, site.library) == ("auto", 0.3, "CUDA Runtime")
    assert site.snippet == "/* é */ cudaMemcpy(a, b, n,"


def test_a_call_takes_its_worst_argument_and_a_nested_call_stands_alone(scan):
    result = scan("void f() { cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, cudaGetLastError()); }")
    assert [(site.symbol, site.verdict, site.cause) for site in result.sites] == [
        ("cudaDeviceSetLimit", "manual", "cudaLimitDevRuntimeSyncDepth"),
        ("cudaGetLastError", "auto", "cudaGetLastError"),
    ]


def test_template_arguments_belong_to_their_type_but_a_lambda_body_does_not(scan):
    result = scan("""
        nvcuda::wmma::fragment<nvcuda::wmma::matrix_a, 16, 16, 16, half, nvcuda::wmma::row_major> a;
        void f() { cudaLaunchHostFunc(s, [](void*) { cudaStream_t t; }, 0); }
    """)
    assert [site.symbol for site in result.sites] == [
        "nvcuda::wmma::fragment",
        "cudaLaunchHostFunc",
        "cudaStream_t",
    ]


def test_a_macro_body_counts_once_where_it_is_written(scan):
    result = scan("#define FREE(p) \\\n  cudaFree(p)\nvoid f() { FREE(a); FREE(b); }")
    assert [(site.line, site.function) for site in result.sites] == [(2, "FREE")]


@pytest.mark.parametrize(
    ("code", "function"),
    [
        ("template <class T, int N = 3> __global__ void __launch_bounds__(64) k(T* p) { X }", "k"),
        ("namespace a { struct __align__(16) S : B<sizeof(int)> { void m() const { X } }; }", "S::m"),
        ("S::S(int a) : x{a}, y(a) { X }", "S::S"),
        ("S::~S() { X }", "S::~S"),
        ("struct S { void operator()(int) { X } };", "S::operator()"),
        ('extern "C" { auto f() -> decltype(g()) { X } }', "f"),
        ("DECLARE(x) struct S make() { X }", "make"),
        ("#if A\nvoid f(int a) {\n#else\nvoid f() {\n#endif\n}\nvoid g() { X }", "g"),
        ("void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}\n X }", "f"),
        ("void f() { g(1; }\nvoid h() { X }", "h"),
    ],
)
def test_enclosing_function(scan, code, function):
    (site,) = scan(code.replace("X", "cudaFree(0);")).sites
    assert site.function == function


def test_launches(scan):
    check(
        scan,
        """
        template <class T> std::ostream& operator<< <T>(std::ostream&, V<W<T>>>); // expect: nothing
        void f() {
          k<float, 2><<<g, b, sizeof(V<int>), cudaStreamPerThread>>>(p); // expect: launch
          (*table[i])<<<n >> 1, 64>>>(); // expect: launch
          k<<<1, 64>> >(p); // expect: spaced-chevrons
          k< <<1, 64>>>(p); // expect: spaced-chevrons
          k<<<1, size<V<int>>>>>(p); // expect: launch
        }
        __global__ void parent() { cudaStreamCreateWithFlags(&s, 1); } // expect: dynamic-parallelism
    """,
    )


def test_assembly(scan):
    check(
        scan,
        """
        void host() {
          asm volatile("rdtsc" : "=a"(lo)); // expect: nothing
          __asm__ __volatile__("vld1.32 {d0}, [%0]" :: "r"(p)); // expect: nothing
        }
        void other_processors() {
          asm volatile("ld1 {v0.16b}, [%0]\\n fmla v1.4s, v2.4s, v0.s[0]\\n" :: "r"(p)); // expect: nothing
          asm volatile("vsetvli t0, zero, e8, m1; vle8.v v0, (%0);" :: "r"(p)); // expect: nothing
          asm volatile("xvpermi.q %0, %1, 0x20 \\n\\t" : "+f"(a) : "f"(b)); // expect: nothing
          asm volatile(".ifc %0, $xr1 \\n .endif; " : "+f"(a)); // expect: nothing
          asm volatile(".byte 0x0f; jmp a.b ;" : "=a"(lo)); // expect: nothing
        }
        #define LANE(x) asm("mov.u32 %0, %%laneid;" : "=r"(x)) // expect: inline-ptx
        __device__ void f() {
          asm("exit;"); // expect: inline-ptx
          asm("// only a comment"); // expect: nothing
          asm volatile("v_add_f32 %0, %1, %2" : "=v"(c)); // expect: nothing
          asm volatile("mma.sync.aligned.m16n8k8.row.col.f32" " {%0};" : "=f"(d)); // expect: matrix-ptx
        }
    """,
    )


def test_kernels_in_strings(scan):
    check(
        scan,
        r"""
        const char* raw = R"(
          extern "C" __global__ void k(int* p) {
            p[0] = __dp4a(p[1], p[2], 0); // expect: dot-product
          })";
        const char* joined = "#include <cuda_fp16.h>\n" // expect: auto
          "__global__ void k() {\n"
          "  __trap();\n" // expect: device-trap
          "}\n";
        const char* piece = "in __device__ code: __trap();"; // expect: in-string
    """,
    )


def test_names_hidden_from_hipify(scan):
    check(
        scan,
        """
        #define GEMM(T) cublas##T##gemm // expect: pasted-name
        #define COPY(kind) cudaMemcpy##kind // expect: auto
        #define KERNEL(n) cudaKernelNumber##n // expect: none
        const char* a = "/usr/lib/libcublas.so.12"; // expect: loaded-library
        const char* b = "nvcuda.dll"; // expect: loaded-library
        const char* c = "could not open libcuda.so"; // expect: nothing
        const char* d[] = {"--gpu-architecture=compute_80"}; // expect: nvrtc-option
    """,
    )


@pytest.mark.parametrize(
    "damage",
    [
        "}}}\n",
        "{{(\n",
        "#endif\n#else\n",
        "#ifdef X\n",
        "<<<<<<< ours\nint a;\n=======\n>>>>>>> theirs\n",
        "don't\n",
        '"\n',
        "#\n#define\n#if\n",
    ],
)
def test_code_that_does_not_compile_is_still_scanned(scan, damage):
    result = scan(
        f"void f() {{ cudaFree(a); }}\n{damage}void g() {{ cudaFree(b); }}\n/* unclosed cudaFree(c);"
    )
    assert [site.symbol for site in result.sites] == ["cudaFree", "cudaFree"]


@pytest.mark.parametrize("opening", ["/* oops", "#if 0"])
def test_what_an_unclosed_opening_hides_is_reported(scan, opening):
    result = scan(f"void f() {{ cudaFree(a); }}\n{opening}\n__device__ void g() {{ __trap(); }}\n")
    assert [site.symbol for site in result.sites] == ["cudaFree"]
    assert "never closed" in result.skipped[0].reason


def test_an_unclosed_if_before_plain_code_leaves_the_scan_complete(scan):
    assert not scan("void f() { cudaFree(a); }\n#if 0\nint g(int n) { return min(n, 1); }\n").skipped
