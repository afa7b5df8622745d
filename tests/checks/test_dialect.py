"""Code that nvcc takes and clang refuses."""

from marks import check

HD = """
    #pragma once
    #ifdef __CUDACC__
    #define BOTH __host__ __device__
    #else
    #define BOTH
    #endif
"""


def test_attributes_across_headers_and_macros(scan):
    header = """
        #include "hd.h"
        typedef float real;
        namespace geo {
        BOTH real area(real side);
        BOTH real area(real width, real height);
        real volume(real side);
        struct Box {
          BOTH Box();
          BOTH Box operator+(const Box& other) const;
          __device__ ~Box();
          BOTH constexpr int corners() const;
          BOTH int faces() const;
          int faces();
          friend int weight(const Box& box);
        };
        }
    """
    source = """
        #include "box.h"
        namespace geo {
        float area(float side) { return side * side; } // expect: missing-attributes
        BOTH real area(real width, real height) { return width * height; } // expect: nothing
        real area(int side) { return side; } // expect: nothing
        BOTH real volume(real side); // expect: different-attributes
        Box::Box() = default; // expect: missing-attributes
        __device__ Box Box::operator+(const Box& other) const { return other; } // expect: different-attributes
        Box::~Box() {} // expect: nothing
        constexpr int Box::corners() const { return 8; } // expect: nothing
        int Box::faces() { return 6; } // expect: nothing
        ELSEWHERE int Box::faces() const { return 6; } // expect: nothing
        BOTH int weight(const Box& box) { return 1; } // expect: different-attributes
        }
        real area(real side) { return 0; } // expect: nothing
    """
    host = """
        #include "box.h"
        real geo::area(real side) { return side; } // expect: nothing
    """
    check(scan, {"hd.h": HD, "box.h": header, "box.cu": source, "host.cpp": host})


def test_attributes_of_templates(scan):
    check(
        scan,
        """
        template <class T> __device__ T widen(T x) { return x; }
        template <> int widen(int x) { return x; } // expect: missing-attributes
        template long widen<long>(long); // expect: missing-attributes
        template __device__ short widen<short>(short); // expect: nothing
        #define INSTANTIATE(T) template T widen<T>(T); // expect: missing-attributes
        INSTANTIATE(char)
        template <class T> struct Cell { __host__ __device__ T get() { return 0; } __device__ T put() { return 0; } };
        template <> int Cell<int>::get() { return 1; } // expect: missing-attributes
        template long Cell<long>::put(); // expect: nothing
        namespace ops { __host__ __device__ int sign(int); }
        int ops::sign(int x) { return x > 0; } // expect: missing-attributes
        template <class T> T host_only(T x);
        template <> int host_only(int x) { return x; } // expect: nothing
        """,
    )


def test_typename_and_template(scan):
    traits = """
        template <int N> struct Traits {
          typedef int Index;
          struct Storage { int words[N]; };
          template <class T> struct Rebind { using Other = T; };
          template <class T> __device__ T first() { return this->second<T>(); } // expect: nothing
          template <class T> __device__ T second();
          template <int M> static __device__ int scale();
          static constexpr int size = N;
        };
    """
    source = """
        #include "traits.cuh"
        #define FIRST(t) t.first<int>() // expect: missing-template
        template <int N> struct Holder {
          Traits<N>* held;
          __device__ int get() { return held->first<int>(); } // expect: missing-template
        };
        template <int N> struct Heir : Traits<N> {
          __device__ int get() { return this->first<int>(); } // expect: missing-template
        };
        template <class K, int N> __global__ void k(int* y, Traits<4> fixed) {
          using Own = Traits<N>;
          Own own;
          y[0] = Own::Index(1.5f); // expect: missing-typename
          y[1] = sizeof(K::Storage); // expect: missing-typename
          y[2] = Traits<4>::Index(1.5f) + sizeof(K::size); // expect: nothing
          y[3] = Own::scale<2>(); // expect: missing-template
          y[4] = fixed.first<K>() + (Own::size < N && N > (2)); // expect: nothing
          typename Own::Rebind<int>::Other other; // expect: missing-template
          y[5] = FIRST(own);
          y[6] = own.template first<int>() + typename K::Index(2); // expect: nothing
        }
    """
    check(scan, {"traits.cuh": traits, "a.cu": source})


def test_members_of_a_dependent_base(scan):
    check(
        scan,
        """
        #define OWN_GETTER __device__ T fetch(T x) { return x; }
        template <class T> struct Root { __device__ T fetch(T); __device__ T max(T, T); T count; };
        template <class T> struct Middle : Root<T> {};
        template <class T> struct Leaf : Middle<T> {
          __device__ T outside(T x);
          __device__ T inside(T x) { return fetch(x); } // expect: missing-this
          __device__ T local(T count) { return max(count, count); } // expect: nothing
        };
        template <class T> __device__ T Leaf<T>::outside(T x) { return fetch(x); } // expect: missing-this
        template <class T> struct Own : Root<T> {
          OWN_GETTER
          __device__ T inside(T x) { return fetch(x); } // expect: nothing
        };
        template <class T> struct Fixed : Root<int> { __device__ T f(T x) { return fetch(x); } }; // expect: nothing
        """,
    )


def test_initialisers(scan):
    types = """
        #define SHARED __shared__
        struct Zeroed { float x; __device__ Zeroed() : x(0) {} };
        struct Later { float x; __device__ Later(); };
        inline __device__ Later::Later() { x = 0; }
        struct Empty { float x; __device__ Empty() {} __device__ Empty(float y) : x(y) {} };
        struct Flags { unsigned low : 4; static constexpr int count = 2; Flags() = default; };
        struct Nested { int n; Zeroed parts[2]; };
        struct Derived : Zeroed {};
        template <class T> struct Sum { T total{}; };
        typedef Sum<float> Total;
        struct Walker { curandState state; };
    """
    source = """
        #include <curand_kernel.h>
        #include "types.cuh"
        __device__ Walker walkers[4]; // expect: device-initialiser
        __device__ Walker* pointer; // expect: not-manual
        __constant__ Total total; // expect: nothing
        template <class T> __global__ void k() {
          SHARED Zeroed a; // expect: shared-initialiser
          __shared__ Later b[4]; // expect: shared-initialiser
          Nested __shared__ c; // expect: shared-initialiser
          __shared__ Derived d; // expect: shared-initialiser
          __shared__ Total e; // expect: shared-initialiser
          __shared__ curandState f[8]; // expect: shared-initialiser
          __shared__ dim3 g; // expect: shared-initialiser
          __shared__ struct { union { int n = 0; float x; }; } u; // expect: shared-initialiser
          __shared__ Empty h; // expect: nothing
          __shared__ Flags i; // expect: nothing
          __shared__ Zeroed* j; // expect: nothing
          extern __shared__ Zeroed l[]; // expect: nothing
          __shared__ T m; // expect: nothing
        }
    """
    check(scan, {"types.cuh": types, "a.cu": source})


def test_narrowing(scan):
    check(
        scan,
        """
        #include <vector>
        typedef int index_t;
        struct Span { index_t first; float weight; };
        struct Pair { Span span; short tag; };
        struct Built { __device__ Built(int a, int b); };
        constexpr Span whole{1, 2};
        #define SPAN(n) Span{n, 1}
        __device__ void take(Span);
        __device__ Span make(size_t n, double w, int i, short s, Unknown u) {
          Span a = {i, w}; // expect: narrowing-braces
          Pair b{{i, i}, s}; // expect: narrowing-braces
          Built c{n, 1}; // expect: narrowing-braces
          size_t d[] = {n, i}; // expect: narrowing-braces
          int e[2] = {0xffffffff, 0}; // expect: narrowing-braces
          take({n, 1}); // expect: narrowing-braces
          a = SPAN(threadIdx.x); // expect: narrowing-braces
          Span f{s, 0.1}; // expect: nothing
          Pair g{i, 1.5f, s}; // expect: nothing
          size_t h[] = {whole.first, sizeof(i), 4}; // expect: nothing
          double j[] = {sqrt(i), u}; // expect: nothing
          Span l{.weight = 1.5f}; // expect: nothing
          return {n, 0}; // expect: narrowing-braces
        }
        void launch(std::vector<float> v, int n) {
          std::vector<int> sizes{v.size(), 1}; // expect: narrowing-braces
          dim3 grid{v.size()}; // expect: narrowing-braces
        }
        """,
    )


def test_device_maths_on_the_host(scan):
    check(
        scan,
        """
        #define INVERSE(x) rsqrtf(x) // expect: host-maths
        float gain(float x) { return INVERSE(x); }
        const double quantile = normcdfinv(0.975); // expect: host-maths
        __host__ __device__ float emitted(float x) { return rsqrt(x); } // expect: host-maths
        inline __host__ __device__ float called(float x) { return rcbrtf(x); } // expect: host-maths
        inline __host__ __device__ float unused(float x) { return rcbrtf(x); } // expect: nothing
        float user(float x) { return called(x); }
        float erfinvf(float x);
        float own(float x) { return erfinvf(x); } // expect: nothing
        void later() { auto f = [] __device__(float x) { return rsqrtf(x); }; } // expect: nothing
        """,
    )


def test_implicit_headers(scan):
    check(
        scan,
        {
            "bare.cu": """
                #include <cmath>
                #include "far.cuh"
                void clear(char* x) { memset(x, 0, 4); } // expect: implicit-string-header
                void again(char* x) { memset(x, 0, 4); } // expect: nothing
                bool bad(float x) { return isnan(x); } // expect: implicit-math-header
                bool huge(float x) { return std::isinf(x); } // expect: nothing
            """,
            "far.cuh": "__device__ double far() { return DBL_MAX; } // expect: implicit-float-header",
            "served.cu": '#include <float.h>\n#include "served.cuh"\n#include "far.cuh"',
            "served.cuh": "__device__ double near() { return DBL_MIN; } // expect: nothing",
            "unknown.cu": "#include <acme.h>\nint size(char* x) { return strlen(x); } // expect: nothing",
            "host.cpp": "int length(char* x) { return strlen(x); } // expect: nothing",
        },
    )


def test_the_first_call_into_code_for_nvcc_alone_is_a_site(scan):
    header = """
        #ifdef __NVCC__ // expect: compiler-guard
        template <class K> void launch(K kernel) { kernel<<<1, 64>>>(); }
        #endif
    """
    source = """
        #include "launch.h"
        __global__ void k() {}
        void first() { launch(k); } // expect: compiler-guard
        void second() { launch(k); } // expect: nothing
    """
    result = check(scan, {"launch.h": header, "a.cu": source})
    assert len(result.work_items) == 1


def test_a_template_parameter_is_no_member_by_its_name(scan):
    source = """
        struct Vertex { using Local = int; };
        struct Mesh { template <typename Local> int count(); };
        template <class Handle> __device__ int first() { return Handle::Local(0); } // expect: missing-typename
    """
    check(scan, source)


def test_overloads_collide_through_an_alias(scan):
    source = """
        typedef cublasHandle_t Blas;
        void destroy(Blas handle) {}
        void destroy(cusparseHandle_t handle) {} // expect: merged-types
    """
    check(scan, source)


def test_a_constructor_is_a_site_where_declared_and_where_defined(scan):
    header = """
        struct Mass {
          __device__ Mass(); // expect: device-constructor
          __device__ Mass(float m); // expect: nothing
          float m;
        };
        __device__ Mass::Mass() { m = 0; } // expect: device-constructor
        __device__ Mass::Mass(float n) { m = n; } // expect: nothing
    """
    source = """
        #include "mass.cuh"
        void f(const Mass* x, Mass* y, size_t n) { cub::DeviceScan::InclusiveSum(nullptr, n, x, y, 4); }
    """
    check(scan, {"mass.cuh": header, "a.cu": source})
