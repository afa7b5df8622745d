#include "search.h"
#include "warp.cuh"

namespace {

constexpr int kRowsPerBlock = 8;

__device__ unsigned round_to_byte(float value) {
    int rounded;
    asm("cvt.rni.sat.s8.f32 %0, %1;" : "=r"(rounded) : "f"(value));
    return rounded & 0xff;
}

// A warp takes a row, and each of its lanes packs one word.
__global__ void quantize_rows(const half* vectors, Quantized out) {
    const int lane = threadIdx.x % WARP_SIZE;
    const int row = blockIdx.x * kRowsPerBlock + threadIdx.x / WARP_SIZE;
    if (row >= out.rows) return;

    float values[4];
    float peak = 1e-6f;
    for (int i = 0; i < 4; ++i) {
        values[i] = __half2float(vectors[row * kDim + lane * 4 + i]);
        peak = fmaxf(peak, fabsf(values[i]));
    }
    const float scale = warp_max(peak) / 127.0f;

    unsigned word = 0;
    for (int i = 0; i < 4; ++i) word |= round_to_byte(values[i] / scale) << (8 * i);
    out.words[row * kWords + lane] = static_cast<int>(word);
    if (lane == 0) out.scales[row] = scale;
}

}  // namespace

void quantize(const half* vectors, Quantized out) {
    const int blocks = (out.rows + kRowsPerBlock - 1) / kRowsPerBlock;
    quantize_rows<<<blocks, kRowsPerBlock * WARP_SIZE>>>(vectors, out);
}
