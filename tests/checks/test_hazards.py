import pytest

from marks import check

MASKS = {
    "masks.h": """
        #define ALL 0xffffffffu
        #define WIDE ~0ull
        static const uint32_t kMask = ALL;
    """,
    "a.cu": """
        #include "masks.h"
        template <class M> __device__ void f(unsigned given, uint64_t wide, M open, int v) {
          __shfl_sync(ALL, v, 0); // expect: narrow-mask
          __any_sync(kMask, v); // expect: narrow-mask
          __all_sync(given, v); // expect: narrow-mask
          __syncwarp(-1); // expect: narrow-mask
          __shfl_sync((unsigned)wide, v, 0); // expect: narrow-mask
          __shfl_sync(uint32_t(-1), v, 0); // expect: narrow-mask
          __shfl_sync(v < 2 ? 0xffff : 0xffff0000, v, 0); // expect: narrow-mask
          __shfl_sync(WIDE, v, 0); // expect: nothing
          __shfl_sync(wide, v, 0); // expect: nothing
          __shfl_sync(static_cast<uint64_t>(given), v, 0); // expect: nothing
          auto active = __activemask(); // expect: nothing
          __shfl_sync(active, v, 0); // expect: nothing
          __shfl_sync(open, v, 0); // expect: unknown-mask
          __syncwarp(); // expect: nothing
        }
    """,
}
LANES = """
    constexpr int kGroup = 32; // expect: warp-size-constant
    constexpr int kTile = 32; // expect: nothing
    __device__ int which() { return threadIdx.x % 32; } // expect: lane-arithmetic
    __device__ unsigned vote(bool p) { return __ballot(p); } // expect: truncated-vote
    __global__ void k(int* v) {
      int tid = blockIdx.x * blockDim.x + threadIdx.x;
      int row = tid / 32; // expect: lane-arithmetic
      int col = (threadIdx.x + 1) & 0x1f; // expect: lane-arithmetic
      int slot = tid % kGroup; // expect: nothing
      int word = (tid * 4) / 32; // expect: nothing
      int bit = v[tid] & 31; // expect: nothing
      for (int d = 1; d < 32; d *= 2) // expect: shuffle-loop
        row += __shfl_up(row, d);
      for (int d = warpSize / 2; d; d /= 2) row += __shfl_down(row, d); // expect: nothing
      for (int d = 16; d; d /= 2) row += __shfl_xor(row, d, 32); // expect: nothing
      for (int i = 0; i < kTile; ++i) row += __shfl(row, 0); // expect: nothing
      auto hits = __ballot(row); // expect: nothing
      v[0] = __popc(hits); // expect: truncated-vote
      bool any = __ballot(row) != 0; // expect: nothing
      __shfl_sync(0xffffffffull, row, 0); // expect: half-mask
    }
    __global__ void tiled(float* v, int n, int m) {
      for (int i = 0; i < n; ++i) v[threadIdx.x / 32] += v[threadIdx.x % 32 + m * i]; // expect: nothing
    }
    void host(const Props& p) { assert(p.warpSize == 32); } // expect: wave-size-test
"""


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_narrow_masks_break_the_build_on_every_target(scan, target):
    result = check(scan, MASKS, target=target)
    assert {site.breaks for site in result.sites if site.verdict == "manual"} == {"build"}


def test_lane_logic_on_64_lanes(scan):
    assert {site.breaks for site in check(scan, LANES).sites} == {"results"}


def test_lane_logic_is_no_work_on_32_lanes(scan):
    assert scan(LANES, target="gfx1100").sites == ()


def test_a_warp_constant_is_one_site_where_it_is_defined(scan):
    use = '#include "w.h"\n__device__ int f(int v) { return __shfl(v, threadIdx.x % WS) + threadIdx.x / WS; }'
    result = scan({"w.h": "#define WS 32", "a.cu": use, "b.cu": use})
    assert [(site.file, site.symbol) for site in result.sites] == [("w.h", "WS")]


def test_a_warp_constant_that_is_already_set_for_each_target(scan):
    check(
        scan,
        """
        #ifdef __HIP_PLATFORM_AMD__
        #define WARP_SIZE 64
        #else
        #define WARP_SIZE 32 // expect: none
        #endif
        __device__ int f(int v) { return __shfl(v, threadIdx.x % WARP_SIZE); } // expect: nothing
    """,
    )


def test_warp_size_in_constant_expressions_breaks_from_rocm_7(scan):
    code = """
        __global__ void k() {
          constexpr int half = warpSize / 2; // expect: constant-warp-size
          __shared__ int s[256 / warpSize]; // expect: constant-warp-size
          reduce<warpSize>(s); // expect: constant-warp-size
          if (half < warpSize) s[threadIdx.x / warpSize] = 0; // expect: nothing
        }
    """
    check(scan, code)
    assert scan(code, rocm="6.4").sites == ()


def test_spin_locks(scan):
    check(
        scan,
        """
        __device__ void a(int* m) { do {} while (atomicExch(m, 1) == 1); } // expect: spin-lock
        __device__ void b(int* m) { if (threadIdx.x == 0) while (atomicCAS(m, 0, 1)); } // expect: nothing
        __device__ void c(int* m, int old) { while (atomicCAS(m, old, old + 1) != old) old = *m; } // expect: nothing
    """,
    )


def test_capability_tests(scan):
    check(
        scan,
        """
        void f(const cudaDeviceProp* p) {
          int sm = p->major * 10 + p->minor;
          printf("%d", p->major); // expect: nothing
          if (sm >= 80) fast(); // expect: capability-test
          if (p->major < 3) refuse(); // expect: capability-floor
          int generation;
          cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, 0); // expect: auto
          if (generation == 9) hopper(); // expect: capability-test
        }
    """,
    )


def test_shared_memory_against_the_targets_limit(scan):
    code = """
        constexpr size_t kBytes = (size_t)128 * 160 * sizeof(float);
        void f(int n) {
          cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes); // expect: shared-memory-limit
          cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, n); // expect: shared-memory-unknown
        }
    """
    check(scan, code)
    assert scan(code, target="gfx950").summary.manual_sites == 0


def test_clashes_with_hip(scan):
    check(
        scan,
        """
        __host__ __device__ void operator+=(float3& a, const float3& b) {} // expect: operator-clash
        __host__ __device__ int2 operator*(int2 a, int2 b) { return a; } // expect: possible-operator-clash
        __host__ __device__ float3 operator+(float3 a, float3 b) { return a; } // expect: nothing
        __device__ float4 operator*(float4 a, float4 b) { return a; } // expect: nothing
        __device__ __half operator+(const __half& a, const __half& b) { return a; } // expect: redefinition
        __device__ float atomicMax(float* address, float value) { return 0; } // expect: redefinition
        __device__ char atomicMax(char* address, char value) { return 0; } // expect: nothing
        __global__ void k(float3* p, float4 q) { p[0] += p[1]; q = q * q; }
    """,
    )


def test_names_that_hip_lacks_for_these_types(scan):
    check(
        scan,
        """
        using Word = uint64_t;
        __global__ void k(half* h, float* f, Word w, unsigned long long u) {
          atomicAdd(&h[0], h[1]); // expect: half-atomic
          atomicAdd(f, 1.f); // expect: nothing
          __ffsll(w); // expect: ffsll-type
          mine::atomicAdd(h, h[1]); // expect: nothing
          __ffsll(u); // expect: nothing
          __ldcs(h + 1); // expect: nothing
          __ldcs(reinterpret_cast<const int4*>(h)); // expect: cache-hint-load
          struct float4 v; // expect: vector-struct
        }
        void host(CUdeviceptr d) {
          use(d + 16); // expect: device-pointer-arithmetic
          cudaEventCreate(&e, 0); // expect: event-flags
          cudaGraphInstantiate(&x, g, 0); // expect: graph-instantiate
          cudaGraphInstantiate(&x, g, 0, 0, 0); // expect: auto
          cudaFuncSetCacheConfig(k<1, 2>, c); // expect: split-template
        }
    """,
    )


def test_everyday_words_count_only_as_device_calls(scan):
    check(
        scan,
        {
            "a.cu": """
            float yn, saturate; // expect: nothing
            float host() { return mulhi(1, 2); } // expect: nothing
            __device__ int f() { return mulhi(1, 2); } // expect: manual
            void g() { register int i; } // expect: register-keyword
        """,
            "b.c": "void g() { register int i; } // expect: nothing",
        },
    )


def test_other_forms_of_lane_logic(scan):
    check(
        scan,
        """
        typedef unsigned mask_t;
        __device__ float unrolled(float v) {
          v += __shfl_down(v, 16); // expect: shuffle-loop
          v += __shfl_down(v, 8);
          return v;
        }
        __device__ void loops(float v, int tid) {
          int d = 16;
          while (d > 0) { v += __shfl_down(v, d); d /= 2; } // expect: shuffle-loop
          for (int i = 4; i >= 0; --i) v += __shfl_down(v, 1 << i); // expect: shuffle-loop
          for (int o = 16; o > 0; o /= 2) v += WARP_SHFL_DOWN(v, o); // expect: shuffle-loop
          int warps = blockDim.x >> 5; // expect: lane-arithmetic
          int first = tid & ~31; // expect: lane-arithmetic
        }
        __global__ void votes(unsigned* out, bool p) {
          int lane = threadIdx.x % warpSize, i = threadIdx.x;
          auto all = __ballot(p);
          out[0] = __popcll(all & ((1u << lane) - 1)); // expect: narrow-lane-bit
          if (all == 0xffffffff) return; // expect: truncated-vote
          if (lane == 31) return; // expect: lane-arithmetic
          mask_t kept = __ballot(p); // expect: truncated-vote
          __any_sync(kept, p); // expect: narrow-mask
          atomicOr(out, __ballot(p)); // expect: truncated-vote
          int some = __ballot(p) ? 1 : 0; // expect: nothing
          some = out[i / 32] >> (i % 32); // expect: nothing
          some = warpSize == 32 ? 5 : 6; // expect: nothing
        #if __AMDGCN_WAVEFRONT_SIZE == 32
          some = threadIdx.x & 31; // expect: nothing
        #endif
        }
    """,
    )


def test_warp_operations_in_other_files(scan):
    check(
        scan,
        {
            "util.h": """
            __device__ int which() { return threadIdx.x & 31; } // expect: lane-arithmetic
            __device__ float total(float v) { return v + __shfl_down(v, warpSize / 2); }
            __device__ float warpReduce32(float v) { return v + __shfl_down(v, 1, 32); }
        """,
            "a.cu": """
            #include "util.h"
            __global__ void a(float* o) { float v = total(o[0]); if (threadIdx.x % 32 == 0) o[1] = v; } // expect: manual
            __global__ void b(float* o) { float v = warpReduce32(o[0]); if (threadIdx.x % 32 == 0) o[1] = v; } // expect: nothing
            __global__ void c(float* o) { o[0] = warpPerspective(o[1], o[2], o[3], o[4], threadIdx.x % 32); } // expect: nothing
            __global__ void d(float* o) { o[threadIdx.x / 32] = WarpAllReduce(o[0], o[1], o[2], o[3]); } // expect: manual
        """,
        },
    )


def test_locks_and_probes(scan):
    check(
        scan,
        """
        __device__ void a(int* m) { int old; do { old = atomicCAS(m, 0, 1); } while (old != 0); } // expect: spin-lock
        __device__ void b(int* t, int s) { while (atomicCAS(&t[s], EMPTY, 7) != EMPTY) s = s + 1; } // expect: nothing
        __device__ void c(int* m) { if (!threadIdx.x && ready) while (atomicCAS(m, 0, 1)); } // expect: nothing
    """,
    )


def test_capabilities_through_constants_and_functions(scan):
    check(
        scan,
        """
        #define AMPERE 800
        int generation(const cudaDeviceProp& p) { return 100 * p.major + 10 * p.minor; }
        void f(const cudaDeviceProp& p) {
          if (generation(p) >= AMPERE) fast(); // expect: capability-test
          if (p.major == 9999) emulate(); // expect: not-manual
        }
    """,
    )


def test_nvcc_dialect(scan):
    check(
        scan,
        """
        #define KERNEL extern "C" __global__
        KERNEL void parent(int* p) {
          child<<<1, 1>>>(); // expect: dynamic-parallelism
        #pragma unroll // expect: stray-unroll
          int sum = 0;
        #pragma unroll 4 // expect: nothing
          for (;;) {}
        }
        template <int N> void launch(int n, unsigned m) {
          const int k = 4;
          dim3 grid{(n + 255) / 256}; // expect: narrowing-braces
          dim3 block{k, N, m}; // expect: nothing
        }
    """,
    )


def test_a_shim_for_the_mask_does_not_cure_a_truncated_vote(scan):
    check(
        scan,
        """
        #define __ballot_sync(mask, p) __ballot(p)
        __device__ void f(bool p) {
          auto whole = __ballot_sync(0xffffffff, p); // expect: ported
          unsigned half = __ballot_sync(0xffffffff, p); // expect: truncated-vote
        }
    """,
    )


@pytest.mark.parametrize("head", ["__device__ void f(int p", "__device__ void f(int p) { {if (p > 1"])
def test_an_arm_that_opens_a_block_where_the_last_arm_does_not(scan, head):
    arms = "\n#if defined(USE_A)\n) {\n#else\n#error unsupported\n#endif\n"
    result = scan({"a.cu": head + arms + "__shfl_down_sync(0xffffffff, p, 16); }" + "}" * head.count("{")})
    assert not result.skipped
    assert 7 in {site.line for site in result.sites if site.verdict == "manual"}


def test_a_piece_of_a_kernel_in_a_file_with_no_function_is_checked(scan):
    kernel = '__global__ void k(int *p) {\n#include "body.inc"\np[0] = __shfl_sync(~0ull, lane, 0); }'
    assert not scan({"a.cu": kernel, "body.inc": "int lane = threadIdx.x % 32;"}).skipped
