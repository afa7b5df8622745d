#pragma once

#include <cuda_runtime.h>

#define FULL_MASK 0xffffffffu
constexpr int WARP_SIZE = 32;

__device__ inline unsigned lanes_below() {
    unsigned mask;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
    return mask;
}

__device__ inline float warp_max(float value) {
    for (int offset = WARP_SIZE / 2; offset > 0; offset /= 2)
        value = fmaxf(value, __shfl_xor_sync(FULL_MASK, value, offset));
    return value;
}

// Gives each lane with `keep` set its own slot in a list, at the cost of one atomic per warp.
__device__ inline int warp_reserve(int* count, bool keep) {
    const unsigned keepers = __ballot_sync(FULL_MASK, keep);
    if (keepers == 0) return -1;

    const int lane = threadIdx.x & 31;
    const int leader = __ffs(keepers) - 1;
    int first = 0;
    if (lane == leader) first = atomicAdd(count, __popc(keepers));
    first = __shfl_sync(0xffffffff, first, leader);
    return first + __popc(keepers & lanes_below());
}
