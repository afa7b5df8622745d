#pragma once

#include <cuda_runtime.h>

// Every lane ends with the sum over its warp.
__device__ inline float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(0xffffffff, value, distance);
    }
    return value;
}
