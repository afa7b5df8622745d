import pytest

from marks import check

HEADER = """
    #define LANES 32
    #define LANE_OF(t) ((t) % warpSize)
    #define VOTE __ballot
    namespace util { using Bits = unsigned; struct Flags { Bits narrow; unsigned long long wide; }; }
    __device__ inline int lane_id() { return threadIdx.x & (warpSize - 1); }
"""


def test_votes_through_members_pointers_calls_and_returns(scan):
    code = """
        #include "w.h"
        __device__ unsigned long long whole(bool p) { return __ballot(p); } // expect: nothing
        __device__ void fetch(unsigned long long* out, bool p) { *out = __ballot(p); } // expect: nothing
        __device__ int count(unsigned bits) { return __popc(bits); } // expect: nothing
        __device__ int ones(unsigned bits) { return __popc(bits); } // expect: nothing
        __device__ int ones(unsigned long long bits) { return __popcll(bits); } // expect: nothing
        __global__ void k(util::Flags* f, int* v) {
          v[4] = ones(__ballot(v[0])); // expect: nothing
          f->narrow = VOTE(v[0]); // expect: truncated-vote
          f[1].wide = VOTE(v[0]); // expect: nothing
          util::Bits kept = whole(v[0]); // expect: truncated-vote
          unsigned long long got;
          fetch(&got, v[0]);
          v[1] = __popc(got); // expect: truncated-vote
          v[2] = count(__ballot(v[0])); // expect: truncated-vote
          Unseen other = __ballot(v[0]); // expect: nothing
          auto both = __ballot(v[3]);
          unsigned low = both, high = both >> 32; // expect: nothing
        }
    """
    check(scan, {"w.h": HEADER, "a.cu": code})


def test_code_that_keeps_to_groups_of_32(scan):
    code = """
        #define __shfl_down_sync(mask, v, d) __shfl_down(v, d, 32)
        __device__ unsigned half_vote(bool p) { int base = __lane_id() & 32; return __ballot(p) >> base; }
        __global__ void k(int* v) {
          int lane = threadIdx.x % 32, x = __popc(half_vote(v[0]) & ((1u << lane) - 1));
          for (int d = 16; d; d /= 2) x += __shfl_down_sync(0xffffffff, x, d);
          if (lane == 31) v[threadIdx.x >> 5] = __shfl_sync(__activemask(), x, 31, 32);
        }
        __global__ void alone(int* v) { for (int d = 16; d; d /= 2) v[threadIdx.x % 32] += __shfl_down(v[0], d); }
        void run(int* v) { dim3 block(32); alone<<<4, block>>>(v); }
    """
    assert scan(code).summary.manual_sites == 0


def test_lanes_through_macros_helpers_and_parameters(scan):
    code = """
        #include "w.h"
        __device__ void clear(float* row, int first, int n) {
          for (int i = first; i < n; i += 32) row[i] = 0; // expect: lane-stride
        }
        template <int W> // expect: warp-size-constant
        __global__ void k(float* v, int n) {
          __shared__ float a[32]; // expect: lane-indexed-array
          __shared__ float b[32], c[64]; // expect: nothing
          a[LANE_OF(threadIdx.x)] = c[lane_id()];
          if (lane_id() < 32) b[lane_id()] = 0;
          clear(v, lane_id(), n);
          v[0] = __shfl_down(v[threadIdx.x / W], 1);
          if (warpSize == 32) v[threadIdx.x % 32] = 0; // expect: nothing
        }
        __global__ void mixed(float* v) { if (threadIdx.x % warpSize < BLOCK_SIZE / 32) v[0] = 0; } // expect: lane-arithmetic
        void run(float* v) { k<32><<<1, 256>>>(v, 9); }
    """
    check(scan, {"w.h": HEADER, "a.cu": code})


def test_cub_default_widths_behind_an_alias(scan):
    code = """
        #include "w.h"
        __global__ void k(int* v) { Scan(room[threadIdx.x >> 5]).InclusiveSum(v[0], v[0]); } // expect: cub-warp-width
        __global__ void j(int* v) { Pinned(room[threadIdx.x >> 5]).InclusiveSum(v[0], v[0]); } // expect: nothing
    """
    header = (
        "#include <cub/cub.cuh>\ntypedef cub::WarpScan<int> Scan;\nusing Pinned = cub::WarpScan<int, 32>;"
    )
    check(scan, {"w.h": header, "a.cu": code})


def test_masks_of_all_ones(scan):
    check(
        scan,
        """
        constexpr unsigned long long kAll = 0xffffffffffffffff;
        __global__ void k(int* v, int n) {
          int warp = threadIdx.x >> 5;
          if (warp == 0) v[0] = __shfl_sync(kAll, v[1], 0, 32); // expect: full-mask
          if (threadIdx.x / warpSize == 0) v[0] = __shfl_sync(kAll, v[1], 0); // expect: nothing
          if (n > 0) v[0] = __shfl_sync(kAll, v[1], 0); // expect: nothing
          if (threadIdx.x >= 32) return;
          __syncwarp(UINT64_MAX); // expect: full-mask
        }
    """,
    )


def test_launches_in_every_spelling_and_across_files(scan):
    check(
        scan,
        {
            "k.h": "__global__ void rows(float* v, int n);\n__global__ void plain(float* v);",
            "k.cu": """
                #include "k.h"
                __global__ void rows(float* v, int n) { for (int i = threadIdx.x; i < n; i += warpSize) v[i] = 0; }
            """,
            "a.cu": """
                #include "k.h"
                void run(float* v, void** arguments) {
                  int lanes;
                  cudaDeviceGetAttribute(&lanes, cudaDevAttrWarpSize, 0);
                  dim3 block;
                  block.x = lanes;
                  block.y = 32;
                  plain<<<1, block>>>(v); // expect: too-many-threads
                  hipLaunchKernelGGL(plain, dim3(1), dim3(lanes * 24), 0, 0, v); // expect: too-many-threads
                  cudaLaunchKernel((void*)rows, 1, dim3(32, 4), arguments, 0, 0); // expect: block-of-32-lanes
                  rows<<<1, lanes>>>(v, 1); // expect: launch
                  if (32 != lanes) abort(); // expect: wave-size-test
                }
            """,
        },
    )


def test_limits_of_the_target(scan):
    code = """
        #include <cooperative_groups.h>
        using namespace cooperative_groups;
        enum { kSide = 128, kTile = kSide / 2 };
        struct Node { double at[3]; int* next; };
        __global__ void k(int* v) {
          Node stack[kSide][kSide / 2 - 4]; // expect: stack-over-128k
          __shared__ Node other[kSide * kSide]; // expect: nothing
          Unseen unknown[kSide * kSide * kSide]; // expect: nothing
          v[0] = *stack[v[1]][v[2]].next + unknown[v[3]];
          thread_block_tile<kSide> wide = make(); // expect: tile-over-64
          auto fits = tiled_partition<kTile>(this_thread_block()); // expect: not-manual
        }
        void host(int n) { float table[1 << 20]; table[n] = 0; } // expect: nothing
    """
    check(scan, code)
    rules = {site.rule for site in scan(code, target="gfx1100").sites if site.verdict == "manual"}
    assert rules == {"tile-over-64", "tile-over-32"}


def test_hazards_in_hip_spelling(scan):
    check(
        scan,
        """
        #include <hip/hip_runtime.h>
        void f(hipDeviceptr_t d, hipDeviceProp_t p, hipArray_t* a) {
          use(d + 16); // expect: device-pointer-arithmetic
          hipEventCreate(&e, 0); // expect: event-flags
          if (p.major >= 8) fast(); // expect: capability-test
          hipMallocArray(a, &format, 8, 8); // expect: texture-creation
          hipFuncSetCacheConfig((const void*)k<1, 2>, c); // expect: nothing
        }
    """,
    )


def test_locks_that_the_optimiser_makes_plain_spins(scan):
    check(
        scan,
        """
        __device__ void a(int* m) {
          bool done = false;
          while (!done) if (atomicCAS(m, 0, 1) == 0) { work(); atomicExch(m, 0); done = true; } // expect: spin-lock
        }
        __device__ void b(Mutex& m, bool done) { while (!done) if (m.try_lock()) done = work(); } // expect: spin-lock
        __device__ void c(Mutex& m, bool done) { while (__any(!done)) if (m.try_lock()) done = work(); } // expect: nothing
        void host(std::mutex& m) { while (!m.try_lock()) {} } // expect: nothing
    """,
    )


def test_assembly_with_operands_of_amd(scan):
    check(scan, '__device__ void f() { asm(ADD "%0, %1" : "+v"(a), "=s"(carry)); } // expect: nothing')


def test_an_own_overload_takes_only_its_own_type(scan):
    check(
        scan,
        """
        __device__ Half __shfl_sync(unsigned mask, Half v, int lane);
        __global__ void k(Half h, int i) {
          h = __shfl_sync(0xffffffff, h, 0); // expect: nothing
          i = __shfl_sync(0xffffffff, i, 0); // expect: narrow-mask
        }
    """,
    )


def test_arguments_through_variables_and_macros(scan):
    check(
        scan,
        """
        #define ADD(p, v) atomicAdd(p, v) // expect: half-atomic
        #define ADD_TOO(p, v) atomicAdd(p, v) // expect: nothing
        __global__ void k(half* h, float* f) { ADD(h, h[1]); ADD(h + 1, h[2]); ADD_TOO(f, 1); }
        void f(int n) {
          auto kernel = &blur<3, 5>;
          cudaFuncSetCacheConfig(kernel, c); // expect: auto
          auto as = CUDA_R_32F;
          cublasGemmEx(h, a, b, n, n, n, o, A, t, n, B, t, n, z, C, t, n, as, algo); // expect: gemm-compute-type
        }
    """,
    )


def test_no_depth_hides_a_warp_operation_or_an_array(scan):
    calls = "".join(f"__device__ int f{n + 1}(int* p) {{ return f{n}(p); }}\n" for n in range(8))
    code = f"""
        __device__ int f0(int* p) {{ return __shfl(p[threadIdx.x % warpSize], 0); }}
        {calls.replace(chr(10), " ")}
        __global__ void k(int* y) {{
          __shared__ int room[32]; // expect: lane-indexed-array
          y[threadIdx.x / 32] = f8(room); // expect: lane-arithmetic
        }}
    """
    check(scan, code)


def test_tests_of_the_lane_count_with_their_polarity(scan):
    code = """
        __device__ void lock(int* m) { while (atomicCAS(m, 0, 1)) {} } // expect: nothing
        __global__ void first(int* m) { if (threadIdx.x != 0) return; lock(m); }
        __global__ void others(int* m) {
          if (threadIdx.x == 0) return;
          while (atomicCAS(m, 0, 1)) {} // expect: spin-lock
        }
        __global__ void upper(int* y) {
          __shared__ int room[32]; // expect: lane-indexed-array
          int lane = threadIdx.x % warpSize;
          if (lane < 32) return;
          room[lane] = y[0];
        }
    """
    check(scan, code)


def test_the_warp_layer_does_not_cure_what_needs_independent_lanes(scan):
    code = """
        #include <cub/cub.cuh>
        #define SWAP(v) __shfl_xor_sync(0xffffffff, v, 1)
        __device__ int swapped(int v) { return SWAP(v); }
        __device__ void meet() { __syncthreads(); }
        __global__ void k(int* y, volatile int* ready) {
          int t = threadIdx.x, items[4];
          y[t] = t % 2 ? swapped(t) : 2 * swapped(1); // expect: lanes-meet-across-branches
          y[t] = t / 32 % 2 ? swapped(t) : 2 * swapped(1); // expect: not-manual
          if (t < 32) { y[0] = 1; meet(); } else { meet(); y[1] = y[0]; } // expect: divergent-barrier
          if (t < 64) { y[0] = 1; meet(); } else { meet(); y[1] = y[0]; } // expect: nothing
          cub::LoadDirectWarpStriped(t, y, items); // expect: cub-warp-striped
          if (t >= 32) while (!ready[t / 32 - 1]); // expect: warp-wait
          ready[t / 32] = 1;
        }
    """
    rules = {"lanes-meet-across-branches", "divergent-barrier", "cub-warp-striped", "warp-wait"}
    sites = [site for site in check(scan, code).sites if site.rule in rules]
    assert all(site.verdict == "manual" and not site.fixable for site in sites)


NUMBERS = "int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, lane = t % warpSize, warp = t / warpSize;"
SUM = "for (int d = warpSize / 2; d; d /= 2) v += __shfl_down(v, d);"
SWAP = "swapped(v)"
KERNELS = {
    "a list whose order is free": (
        "auto b = __ballot(v > 0); int at = lane ? 0 : atomicAdd(y, __popcll(b)); at = __shfl(at, 0);"
        "if (v > 0) y[1 + at + __popcll(b & ((1ull << lane) - 1))] = v;",
        None,
    ),
    "a load at the edge": (
        "int u = __shfl_up(v, 1); if (!lane) u = i < n ? y[i - 1] : 0; y[n + i] = u;",
        None,
    ),
    "warps counted at run time": (
        f"__shared__ int s[32]; {SUM} if (!lane) s[warp] = v; __syncthreads();"
        f"if (!warp) {{ v = lane < n ? s[lane] : 0; {SUM} if (!t) *y = v; }}",
        None,
    ),
    "half a sum in shared memory": (
        "__shared__ volatile int s[300]; s[t] = v; for (int d = 16; d; d /= 2) if (lane < d) s[t] += s[t + d];"
        "if (!lane) atomicAdd(y, s[t]);",
        "lanes-differ",
    ),
    "a vote under a mask of 32 bits": (
        "unsigned below = y[n + lane]; y[i] = __popcll(__ballot(v) & below);",
        "truncated-vote",
    ),
    "a stride of 32 in a longer sum": ("y[n + warp * 32 + lane] = __shfl_xor(v, 1);", "lane-stride"),
    "a sum that takes one step twice": (
        f"{SUM} if (lane == 0 || lane == 32) atomicAdd(y + n, v);",
        "lanes-differ",
    ),
    "a lock in an endless loop": (
        "if (t % 32) return; for (;;) if (!atomicCAS(y, 0, 1)) break;",
        "wavefront-lock",
    ),
    "a wait in an endless loop": (
        "volatile int* flag = y; if (t / 32 == 1) for (;;) { if (*flag) break; } else if (!t) *flag = 1;",
        "warp-wait",
    ),
    "two cases": (
        f"switch (t & 1) {{ case 0: y[t] = {SWAP}; break; default: y[t] = 2 * {SWAP}; }}",
        "lanes-meet-across-branches",
    ),
    "two tests": (
        f"if (t & 1) y[t] = {SWAP}; if (!(t & 1)) y[t] = 2 * {SWAP};",
        "lanes-meet-across-branches",
    ),
}


@pytest.mark.parametrize(("body", "rule"), KERNELS.values(), ids=KERNELS)
def test_idioms_of_whole_wavefronts(scan, body, rule):
    kernel = f"__global__ void k(int* y, int n) {{ {NUMBERS} int v = y[i]; {body} }}"
    helper = "__device__ int swapped(int v) { return __shfl_xor_sync(0xffffffff, v, 1); }\n"
    sites = scan(helper + kernel + "void run(int* y) { k<<<2, 256>>>(y, 9); }").sites
    found = {site.rule for site in sites if site.verdict == "manual" and site.line == 2}
    assert rule in found if rule else not found


def test_a_constant_that_is_64_for_amd_is_the_wave_size_whatever_its_name(scan):
    code = """
        #include <hip/hip_runtime.h>
        #ifdef __HIP_PLATFORM_AMD__
        #define TEAM 64
        #else
        #define TEAM 32
        #endif
        __global__ void k(int* y, int n) {
          for (int at = threadIdx.x % TEAM; at < n; at += 32) y[at]++; // expect: lane-stride
          for (int at = threadIdx.x % TEAM; at < n; at += TEAM) y[at]++; // expect: nothing
        }
    """
    check(scan, code)


@pytest.mark.parametrize(("kernels", "rule"), [(3, "groups-of-32"), (150, "shuffle-loop")])
def test_a_helper_with_more_callers_than_are_run_is_not_taken_for_harmless(scan, kernels, rule):
    helper = "__device__ int sum(int v) { for (int d = 16; d; d /= 2) v += __shfl_xor(v, d); return v; }\n"
    users = (f"__global__ void k{n}(int* y) {{ *y = sum(y[threadIdx.x]); }}\n" for n in range(kernels))
    assert [site.rule for site in scan(helper + "".join(users)).sites if site.line == 1] == [rule]
