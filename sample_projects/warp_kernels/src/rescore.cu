#include <mma.h>

#include "search.h"
#include "warp.cuh"

using namespace nvcuda;

namespace {

constexpr int kTile = 16;

// Each block is one warp, which scores 16 listed rows against the 16 queries.
__global__ void score_tiles(const half* base, const half* queries, const int* ids, int count, float* scores) {
    __shared__ __align__(32) half rows[kTile * kDim];

    const int first = blockIdx.x * kTile;
    for (int i = threadIdx.x; i < kTile * kDim; i += WARP_SIZE) {
        const int entry = first + i / kDim;
        rows[i] = entry < count ? base[ids[entry] * kDim + i % kDim] : __float2half(0.0f);
    }
    __syncwarp();

    wmma::fragment<wmma::matrix_a, kTile, kTile, kTile, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, kTile, kTile, kTile, half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, kTile, kTile, kTile, float> sums;
    wmma::fill_fragment(sums, 0.0f);
    for (int d = 0; d < kDim; d += kTile) {
        wmma::load_matrix_sync(a, rows + d, kDim);
        wmma::load_matrix_sync(b, queries + d, kDim);
        wmma::mma_sync(sums, a, b, sums);
    }
    wmma::store_matrix_sync(scores + first * kQueries, sums, kQueries, wmma::mem_row_major);
}

}  // namespace

void rescore(const half* base, const half* queries, const int* ids, int count, float* scores) {
    if (count == 0) return;
    score_tiles<<<(count + kTile - 1) / kTile, WARP_SIZE>>>(base, queries, ids, count, scores);
}
