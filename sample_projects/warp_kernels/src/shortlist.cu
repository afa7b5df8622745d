#include "clock.cuh"
#include "search.h"
#include "warp.cuh"

namespace {

constexpr int kThreads = 256;

__device__ int dot4(int a, int b, int sum) {
#if __CUDA_ARCH__ >= 610
    return __dp4a(a, b, sum);
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += static_cast<signed char>(a >> shift) * static_cast<signed char>(b >> shift);
    return sum;
#endif
}

__global__ void filter_rows(Quantized base, Quantized queries, float threshold, Shortlist out) {
    __shared__ int query_words[kQueries * kWords];
    const unsigned long long started = device_ticks();
    for (int i = threadIdx.x; i < kQueries * kWords; i += kThreads) query_words[i] = queries.words[i];
    __syncthreads();

    // Lanes past the last row must not return, because the whole warp votes below.
    const int row = blockIdx.x * kThreads + threadIdx.x;
    bool keep = false;
    for (int q = 0; q < kQueries && row < base.rows && !keep; ++q) {
        int sum = 0;
        for (int w = 0; w < kWords; ++w) sum = dot4(base.words[row * kWords + w], query_words[q * kWords + w], sum);
        keep = sum * base.scales[row] * queries.scales[q] >= threshold;
    }

    const int slot = warp_reserve(out.count, keep);
    if (keep) out.ids[slot] = row;

    __syncthreads();
    if (threadIdx.x == 0) atomicMax(out.slowest_block_ticks, device_ticks() - started);
}

}  // namespace

void shortlist(Quantized base, Quantized queries, float threshold, Shortlist out) {
    filter_rows<<<(base.rows + kThreads - 1) / kThreads, kThreads>>>(base, queries, threshold, out);
}
