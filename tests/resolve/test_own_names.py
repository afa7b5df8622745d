from marks import check


def test_own_names_are_decided_by_what_a_file_reaches(scan):
    use = '#include "reference.h"\n__device__ int f() { return __dp4a(1, 2, 3); } // expect: '
    check(
        scan,
        {
            "one/reference.h": "__device__ int __dp4a(int a, int b, int c);",
            "one/main.cu": use + "nothing",
            "two/reference.h": "int other();",
            "two/main.cu": use + "manual",
        },
    )


def test_declarations_of_every_shape(scan):
    result = scan("""
        enum Mode { cudaModeFast, cudaModeSafe = 2 };
        typedef struct { int n; } cudaPlan_t;
        typedef Status (*cudaHook)(int);
        class Holder { private: Handle first, cudaSecond, *cudaThird; };
        template <class cudaT, int cuWidth> struct cudaBox {};
        using cudaAlias = int;
        std::vector<int> cudaList;
        void f(float* cudaInput) {
          Buffer<int> *cudaLeft, *cudaRight;
          use(cudaModeFast, cudaModeSafe, cudaPlan_t(), cudaHook(), cudaSecond, cudaThird, cudaAlias());
          use(cudaList, cudaInput, cudaLeft, cudaRight, cudaBox<int, 1>());
        }
    """)
    assert [site.symbol for site in result.sites] == []


def test_operators_do_not_make_declarations(scan):
    check(
        scan,
        """
        void f() {
          if (flags & cudaHostAllocMapped) g(); // expect: auto
          use(n * cudaGraphCondAssignDefault); // expect: manual
          return cudaGetLastError(); // expect: auto
        }
    """,
    )


def test_members(scan):
    check(
        scan,
        """
        struct Image {
          __device__ float tex2D(int x); // expect: nothing
          __device__ float mean() { return tex2D(0); } // expect: nothing
          void cudaFree(void* p) { ::cudaFree(p); } // expect: auto
        };
        __device__ float f(Image i, Image* p) { return i.tex2D(0) + p->tex2D(1); } // expect: nothing
        __device__ float g(int t) { return tex2D<float>(t, 0, 0); } // expect: texture-fetch
    """,
    )


def test_an_unknown_lookalike_is_never_dropped(scan):
    check(
        scan,
        {
            "open.cu": '#include "absent.h"\n#include <cuda_runtime.h>\nvoid f() { cudaBrandNew(); } // expect: review',
            "closed.cu": "#include <cuda_runtime.h>\nvoid f() { cudaBrandNew(); } // expect: manual",
            "plain.cu": "void f() { current(cu_seqlens, cuda_graph, cube); } // expect: nothing",
        },
    )


def test_a_header_sees_what_its_includer_has_included(scan):
    check(
        scan,
        {
            "a.cu": '#include "base.h"\n#include "late.h"',
            "base.h": "#define cudaCheck(x) x\nnamespace cg = cooperative_groups;",
            "late.h": "void f() { cudaCheck(0); } // expect: nothing\nvoid g() { cg::reduce(t, v); } // expect: manual",
        },
    )


def test_headers_outside_the_scan_are_read_but_not_sized(write, cli):
    root = write(
        {
            "include/util.h": "#define cudaCheck(x) x\ncudaStream_t stream;",
            "src/a.cu": '#include "util.h"\nvoid f() { cudaCheck(0); }',
        }
    )
    output = cli("scan", root / "src", "--format", "json").stdout
    assert '"sites": []' in output


def test_namespaces_through_aliases_and_using(scan):
    check(
        scan,
        """
        namespace mm = nvcuda::wmma;
        using cooperative_groups::reduce;
        namespace mine { namespace cuda { void run(); } }
        using namespace cub; // expect: auto
        __global__ void k() {
          mm::fill_fragment(a, 0); // expect: wmma
          reduce(tile, v, op); // expect: cg-reduce
          cub::BlockReduce<int, 64>(t).Sum(v); // expect: auto
          WarpScan<int> scan; // expect: nothing
          thrust::sort(a, b); // expect: nothing
          thrust::sort(thrust::cuda::par, a, b); // expect: manual
          mine::cuda::run(); // expect: nothing
        }
    """,
    )


def test_using_namespace_opens_inner_namespaces_and_members(scan):
    check(
        scan,
        """
        using namespace nvcuda;
        using namespace cute;
        __device__ void f() {
          wmma::mma_sync(d, a, b, c); // expect: wmma
          make_layout(s); // expect: missing-library
        }
    """,
    )


def test_includes(scan):
    check(
        scan,
        {
            "cudnn_helpers.h": "",
            "util/vector_types.h": "",
            "a.cu": """
            #include "cudnn_helpers.h" // expect: nothing
            #include "util/vector_types.h" // expect: mangled-header
            #include <cudnn.h> // expect: manual
            #include <thrust/sort.h> // expect: nothing
            #include <cub/cub.cuh> // expect: auto
            #include <cub/block/block_scan.cuh> // expect: manual
            #include <vector> // expect: nothing
        """,
        },
    )


def test_include_cycles(scan):
    check(
        scan,
        {
            "a.h": '#include "b.h"\n#define cudaMine 1',
            "b.h": '#include "a.h"\n#include "b.h"\nint x = cudaMine; // expect: nothing',
        },
    )


def test_a_shared_folder_is_preferred_to_a_sibling_project(scan):
    check(
        scan,
        {
            "common/util.h": "int __dp4a(int, int, int);",
            "apps/other/util.h": "",
            "apps/mine/a.cu": "#include <util.h>\nint x = __dp4a(1, 2, 3); // expect: nothing",
        },
    )


def test_an_inner_namespace_called_cuda_is_not_libcudacxx(scan):
    result = scan("using namespace cv;\ncuda::GpuMat image;")
    assert [site.symbol for site in result.sites] == ["cv::cuda::GpuMat"]
