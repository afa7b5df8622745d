// Plain CUDA that leans on 32-lane warps. It prints a digest of what each kernel writes, for each block shape.
// With any argument it prints every value.
// Shows: warp-layer warp-size-on-host warp-match warp-reduce uniform-vote maskless-warp-calls cub-warps
// Shows: cooperative-groups group-collectives labeled-partition group-copy dot-product cub
// Targets: gfx942 gfx1100
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/cub.cuh>

#include <cstdio>
#include <cstring>
#include <initializer_list>

namespace cg = cooperative_groups;

constexpr unsigned FULL = 0xffffffff;
constexpr int MOST_THREADS = 128, SLOTS = 160;

struct Thread {
  unsigned* slot;
  unsigned rank, lane, threads;
  unsigned value;  // scattered bits, different in every thread

  __device__ Thread(unsigned* out) {
    rank = threadIdx.x + blockDim.x * threadIdx.y;
    threads = blockDim.x * blockDim.y;
    lane = rank % warpSize;
    slot = out + rank * SLOTS;
    value = (rank + 1) * 2654435761u;
    value ^= value >> 15;
  }
  // The lanes that this warp has: fewer than 32 in the last warp of a partial block.
  __device__ unsigned present() const {
    const unsigned left = threads - (rank - lane);
    return left >= 32 ? FULL : (1u << left) - 1;
  }
  template <class T> __device__ void put(T result) {
    memcpy(slot, &result, sizeof(T));
    slot += (sizeof(T) + 3) / 4;
  }
};

__global__ void shuffles(unsigned* out) {
  Thread t(out);
  for (int width = 32; width >= 2; width /= 4) {
    for (int by = 0; by < 40; by += by < 3 ? 1 : 7) {
      t.put(__shfl_sync(FULL, t.value, by - 2, width));
      t.put(__shfl_up_sync(FULL, t.value, by, width));
      t.put(__shfl_down_sync(FULL, t.value, by, width));
      t.put(__shfl_xor_sync(FULL, t.value, by, width));
    }
  }
  t.put(__shfl_sync(-1, t.value, t.value % 32));
  t.put(__shfl_down_sync(FULL, t.value / 7.0, 3));
  t.put(__shfl_up_sync(FULL, t.value * 0x100000001ull, 5));
  t.put(__shfl_xor_sync(FULL, t.value / 3.0f, 16));
  t.put(__shfl_sync(FULL, static_cast<signed char>(t.value), 31));
}

__global__ void block_sum(unsigned* out) {
  __shared__ unsigned partial[32];
  Thread t(out);
  unsigned sum = t.value;
  for (int offset = warpSize / 2; offset; offset /= 2) sum += __shfl_down_sync(FULL, sum, offset);
  if (t.lane == 0) partial[t.rank / warpSize] = sum;
  __syncthreads();
  if (t.rank < 32) {
    sum = t.rank < t.threads / 32 ? partial[t.rank] : 0;
    for (int bits = 16; bits; bits /= 2) sum += __shfl_xor_sync(FULL, sum, bits);
    t.put(sum);
  }
}

__global__ void votes(unsigned* out) {
  Thread t(out);
  for (unsigned mask : {FULL, t.present()}) {
    t.put(__ballot_sync(mask, t.value & 4));
    t.put(__any_sync(mask, t.rank == 40));
    t.put(__all_sync(mask, t.rank != 40));
    t.put(__uni_sync(mask, t.rank < 40));
    t.put(__popc(__ballot_sync(mask, t.value & 8) & ((1u << t.lane) - 1)));
  }
  t.put(__activemask());
}

__global__ void partial_masks(unsigned* out) {
  Thread t(out);
  const unsigned chosen = __ballot_sync(t.present(), t.value % 3 != 0);
  if (t.value % 3 != 0) {
    t.put(__ballot_sync(chosen, t.value & 1));
    t.put(__all_sync(chosen, t.value % 3));
    t.put(__shfl_sync(chosen, t.value, __ffs(chosen) - 1));
    t.put(__match_any_sync(chosen, t.value % 4));
    t.put(__reduce_add_sync(chosen, t.value));
  }
  __syncwarp(t.present());
  const unsigned eight = 0xffu << (t.lane & 24) & t.present();  // four masks in one call
  t.put(__ballot_sync(eight, t.value & 2));
  t.put(__any_sync(eight, t.lane == 9));
  t.put(__shfl_sync(eight, t.value, 0, 8));
  t.put(__reduce_max_sync(eight, t.value));
}

__global__ void early_exit(unsigned* out) {
  Thread t(out);
  if (t.lane > 20 || t.rank == 35) return;
  t.put(__ballot_sync(FULL, 1));
  t.put(__all_sync(FULL, t.lane <= 20));
  t.put(__shfl_sync(FULL, t.value, 0));
}

__global__ void matches(unsigned* out) {
  Thread t(out);
  const unsigned mask = t.present();
  int agree;
  t.put(__match_any_sync(mask, t.value % 5));
  t.put(__match_any_sync(mask, 1ull * (t.value % 3) << 40));
  t.put(__match_any_sync(mask, t.value & 1 ? 0.0f : -0.0f));
  t.put(__match_all_sync(mask, t.rank / 32, &agree));
  t.put(agree);
  t.put(__match_all_sync(mask, t.rank / 40, &agree));
  t.put(agree);
}

__global__ void reductions(unsigned* out) {
  Thread t(out);
  const unsigned mask = t.present();
  const int with_sign = t.value;
  t.put(__reduce_add_sync(mask, with_sign));
  t.put(__reduce_min_sync(mask, with_sign));
  t.put(__reduce_max_sync(mask, with_sign));
  t.put(__reduce_min_sync(mask, t.value));
  t.put(__reduce_and_sync(mask, t.value | 0xff00ff00));
  t.put(__reduce_or_sync(mask, t.value & 1 << t.lane));
  t.put(__reduce_xor_sync(mask, t.value));
}

__global__ void exchange(unsigned* out) {
  __shared__ unsigned board[MOST_THREADS];
  Thread t(out);
  board[t.rank] = t.value;
  __syncwarp();
  t.put(board[t.rank - t.lane + (t.lane + 1) % __popc(t.present())]);
}

// nvcc has dropped the forms without a mask, so there the forms that replaced them stand in.
__global__ void maskless(unsigned* out) {
  Thread t(out);
#ifdef __NVCC__
  t.put(__shfl_sync(FULL, t.value, 3) + __shfl_up_sync(FULL, t.value, 1));
  t.put(__shfl_down_sync(FULL, t.value, 4) + __shfl_xor_sync(FULL, t.value, 1, 8));
  t.put(__ballot_sync(FULL, t.value & 1));
  t.put(__any_sync(FULL, t.rank == 40) + 2 * __all_sync(FULL, t.rank < 40));
#else
  t.put(__shfl(t.value, 3) + __shfl_up(t.value, 1));
  t.put(__shfl_down(t.value, 4) + __shfl_xor(t.value, 1, 8));
  t.put(__ballot(t.value & 1));
  t.put(__any(t.rank == 40) + 2 * __all(t.rank < 40));
#endif
}

template <class Group> __device__ void put_group(Thread& t, const Group& group) {
  int agree;
  t.put(unsigned(group.thread_rank()));
  t.put(unsigned(group.size()));
  t.put(unsigned(group.meta_group_rank()));
  t.put(unsigned(group.meta_group_size()));
  t.put(group.shfl(t.value, group.size() - 1));
  t.put(group.shfl_up(t.value, 1));
  t.put(group.shfl_down(t.value, 1));
  t.put(group.ballot(t.value & 16));
  t.put(group.any(t.rank % 13 == 0));
  t.put(group.all(t.rank % 13 != 0));
  t.put(group.match_any(t.value % 3));
  t.put(group.match_all(t.rank / 12, agree));
  t.put(cg::reduce(group, t.value, cg::plus<unsigned>()));
  t.put(cg::reduce(group, t.value / 3.0f, cg::plus<float>()));  // the order of the additions shows
  t.put(cg::reduce(group, int(t.value), cg::less<int>()));
  t.put(cg::reduce(group, t.value / 7.0, cg::greater<double>()));
  t.put(cg::reduce(group, t.value, cg::bit_xor<unsigned>()));
  t.put(cg::inclusive_scan(group, t.value / 3.0f));
  t.put(cg::exclusive_scan(group, t.value));
  t.put(cg::inclusive_scan(group, t.value, cg::bit_or<unsigned>()));
}

__global__ void tiles(unsigned* out) {
  Thread t(out);
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  put_group(t, warp);
  put_group(t, cg::tiled_partition<8>(block));
  put_group(t, cg::tiled_partition<4>(warp));
  t.put(warp.shfl_xor(t.value, 17));
  const cg::thread_group sixteen = cg::tiled_partition(block, 16);
  t.put(unsigned(sixteen.thread_rank() + 100 * sixteen.size()));
  t.put(unsigned(cg::this_grid().thread_rank() + 1000 * cg::this_grid().size()));
}

__global__ void partitions(unsigned* out) {
  Thread t(out);
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  put_group(t, cg::binary_partition(warp, t.value & 32));
  warp.sync();
  put_group(t, cg::labeled_partition(warp, t.value % 3));
}

__global__ void coalesced(unsigned* out) {
  Thread t(out);
  if (t.value % 4 == 1) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  const cg::coalesced_group four = cg::tiled_partition(active, 4);
  put_group(t, active);
  t.put(unsigned(four.thread_rank() + 100 * four.size()));
  t.put(four.shfl(t.value, 0));
}

__global__ void group_copy(unsigned* out) {
  __shared__ unsigned board[MOST_THREADS];
  Thread t(out);
  const cg::thread_block block = cg::this_thread_block();
  unsigned* staged = out + MOST_THREADS * SLOTS;
  staged[t.rank] = t.value;
  block.sync();
  cg::memcpy_async(block, board, staged, t.threads * sizeof(unsigned));
  cg::wait(block);
  t.put(board[t.threads - 1 - t.rank]);
}

__global__ void cub_warps(unsigned* out) {
  __shared__ cub::WarpReduce<unsigned>::TempStorage for_sums[MOST_THREADS / 32];
  __shared__ cub::WarpScan<unsigned>::TempStorage for_scans[MOST_THREADS / 32];
  Thread t(out);
  unsigned sum = cub::WarpReduce<unsigned>(for_sums[t.rank / 32]).Sum(t.value);
  t.put(t.lane ? 0 : sum);
  cub::WarpScan<unsigned>(for_scans[t.rank / 32]).InclusiveSum(t.value, sum);
  t.put(sum);
}

__global__ void integer_intrinsics(unsigned* out) {
  Thread t(out);
  const unsigned other = t.value * 40503u + 17;
  t.put(__dp4a(t.value, other, 5u));
  t.put(__dp4a(int(t.value), int(other), -5));
  t.put(__ffsll(static_cast<unsigned long>(t.value & 0xf0) << 32));
  t.put(umin(t.value, other) ^ umax(t.value, other) * 3);
  t.put(llmin(int(t.value), int(other)) + llmax(int(t.value), 9));
  t.put(ullmin(int(t.value), other) + ullmax(int(t.value), 9));
  t.put(min(int(t.value), other) + max(other, int(t.value)) * 3);
}

static void run(const char* name, void (*kernel)(unsigned*), bool whole_warps, bool verbose) {
  constexpr int WORDS = MOST_THREADS * (SLOTS + 1);
  static unsigned* out;
  if (!out) cudaMallocManaged(&out, WORDS * sizeof(unsigned));
  for (dim3 block : {dim3(32), dim3(64), dim3(96), dim3(16, 8), dim3(20), dim3(48), dim3(15, 5)}) {
    if (whole_warps && block.x * block.y % 32) continue;
    memset(out, 0, WORDS * sizeof(unsigned));
    void* arguments[] = {&out};
    if (cudaLaunchKernel(kernel, dim3(1), block, arguments, 0, 0) || cudaDeviceSynchronize()) puts("failed");
    unsigned long long digest = 14695981039346656037ull;
    for (int at = 0; at < WORDS; ++at) {
      digest = (digest ^ out[at]) * 1099511628211ull;
      if (verbose && out[at]) printf("  %s %ux%u thread %d slot %d: %08x\n", name, block.x, block.y, at / SLOTS, at % SLOTS, out[at]);
    }
    printf("%s %ux%u %016llx\n", name, block.x, block.y, digest);
  }
}

int main(int count, char**) {
  cudaDeviceProp properties;
  int attribute;
  cudaGetDeviceProperties(&properties, 0);
  cudaDeviceGetAttribute(&attribute, cudaDevAttrWarpSize, 0);
  printf("host %d %d\n", properties.warpSize, attribute);
#define RUN(kernel, whole_warps) run(#kernel, kernel, whole_warps, count > 1)
  RUN(shuffles, true);
  RUN(block_sum, true);
  RUN(votes, false);
  RUN(partial_masks, false);
  RUN(early_exit, false);
  RUN(matches, false);
  RUN(reductions, false);
  RUN(exchange, false);
  RUN(maskless, true);
  RUN(tiles, true);
  RUN(partitions, true);
  RUN(coalesced, false);
  RUN(group_copy, false);
  RUN(cub_warps, true);
  RUN(integer_intrinsics, false);
}
