#include "stencil.cuh"

#include "check.h"

namespace {

constexpr int kTile = 16;

dim3 tiles_for(int n) {
    const int tiles = (n + kTile - 1) / kTile;
    return dim3(tiles, tiles);
}

// Repeating the edge cell outwards means that no heat crosses the boundary.
__device__ float clamped(const float* grid, int n, int x, int y) {
    return grid[min(max(y, 0), n - 1) * n + min(max(x, 0), n - 1)];
}

__global__ void hot_spot(float* grid, int n, float hot) {
    const int x = blockIdx.x * kTile + threadIdx.x;
    const int y = blockIdx.y * kTile + threadIdx.y;
    if (x >= n || y >= n) return;

    const float dx = x - 0.5f * n;
    const float dy = y - 0.5f * n;
    grid[y * n + x] = sqrtf(dx * dx + dy * dy) < 0.02f * n ? hot : 0.0f;
}

__global__ void diffuse(const float* __restrict__ current, float* __restrict__ next, int n, float rate) {
    __shared__ float tile[kTile + 2][kTile + 2];

    const int x = blockIdx.x * kTile + threadIdx.x;
    const int y = blockIdx.y * kTile + threadIdx.y;
    const int col = threadIdx.x + 1;
    const int row = threadIdx.y + 1;

    tile[row][col] = clamped(current, n, x, y);
    if (col == 1) tile[row][0] = clamped(current, n, x - 1, y);
    if (col == kTile) tile[row][kTile + 1] = clamped(current, n, x + 1, y);
    if (row == 1) tile[0][col] = clamped(current, n, x, y - 1);
    if (row == kTile) tile[kTile + 1][col] = clamped(current, n, x, y + 1);
    __syncthreads();

    if (x >= n || y >= n) return;
    const float centre = tile[row][col];
    const float around = tile[row][col - 1] + tile[row][col + 1] + tile[row - 1][col] + tile[row + 1][col];
    next[y * n + x] = centre + rate * (around - 4.0f * centre);
}

}  // namespace

void launch_hot_spot(float* grid, int n, float hot, cudaStream_t stream) {
    hot_spot<<<tiles_for(n), dim3(kTile, kTile), 0, stream>>>(grid, n, hot);
    cudaCheck(cudaGetLastError());
}

void launch_diffuse(const float* current, float* next, int n, float rate, cudaStream_t stream) {
    diffuse<<<tiles_for(n), dim3(kTile, kTile), 0, stream>>>(current, next, n, rate);
    cudaCheck(cudaGetLastError());
}
