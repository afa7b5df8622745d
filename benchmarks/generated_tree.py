"""A CUDA project of any size, for speed.py. No two files are equal, because a scan reads equal files once."""

from pathlib import Path
from string import Template

_FILES_PER_MODULE = 9
_KERNELS_PER_FILE = 10

_COMMON = """#pragma once
#include <cuda_runtime.h>
#include <cstdio>

#define CHECK(call) if (cudaError_t error = (call)) puts(cudaGetErrorString(error))
"""
_HEADER = Template("""#pragma once
#include "common.h"

constexpr int block_$name = 256;

__device__ inline float warp_sum_$name(float value) {
    for (int offset = 16; offset > 0; offset /= 2)
        value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}
""")
_KERNEL = Template("""
// Scales the input and adds up each warp's part of it.
__global__ void scale_$name(const float *in, float *out, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    float value = index < count ? sqrtf(in[index]) * $factor.0f : 0.0f;
#if __CUDA_ARCH__ >= 700
    value = warp_sum_$module(value);
#endif
    atomicAdd(out, value);
}

float run_$name(const float *host, int count, cudaStream_t stream) {
    float *in = nullptr, *out = nullptr, total = 0.0f;
    CHECK(cudaMalloc(&in, count * sizeof(float)));
    CHECK(cudaMalloc(&out, sizeof(float)));
    CHECK(cudaMemcpyAsync(in, host, count * sizeof(float), cudaMemcpyHostToDevice, stream));
    scale_$name<<<count / block_$module + 1, block_$module, 0, stream>>>(in, out, count);
    CHECK(cudaMemcpy(&total, out, sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(in));
    CHECK(cudaFree(out));
    return total;
}

float reference_$name(const float *host, int count) {
    double total = 0.0;
    for (int index = 0; index < count; ++index) {
        if (host[index] < 0.0f) {
            printf("negative input at %d\\n", index);
            continue;
        }
        total += sqrt(host[index]) * $factor.0;
    }
    return static_cast<float>(total);
}
""")


def generate(root: Path, modules: int) -> Path:
    """Each module is a folder of about 3,000 lines, with a header of its own over one shared by all."""
    (root / "include").mkdir(parents=True)
    (root / "include" / "common.h").write_text(_COMMON)
    for module in (f"m{number}" for number in range(modules)):
        (root / module).mkdir()
        (root / module / f"{module}.cuh").write_text(_HEADER.substitute(name=module))
        for file in range(_FILES_PER_MODULE):
            kernels = (
                _KERNEL.substitute(name=f"{module}_{file}_{number}", module=module, factor=number + 1)
                for number in range(_KERNELS_PER_FILE)
            )
            (root / module / f"part{file}.cu").write_text(f'#include "{module}.cuh"\n{"".join(kernels)}')
    return root
