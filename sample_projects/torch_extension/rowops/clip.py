"""Gradient clipping, compiled on first use."""

from functools import cache

from torch.utils.cpp_extension import load_inline

BLOCK = 256
SOURCE = f"""
#include <ATen/cuda/CUDAContext.h>

__global__ void clip_kernel(float* values, int count, float limit) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] = fminf(fmaxf(__ldcs(values + i), -limit), limit);
}}

void clip(torch::Tensor values, double limit) {{
    int count = values.numel(), blocks = (count + {BLOCK} - 1) / {BLOCK};
    cudaStream_t stream = at::cuda::getCurrentCUDAStream();
    clip_kernel<<<blocks, {BLOCK}, 0, stream>>>(values.data_ptr<float>(), count, limit);
}}
"""


@cache
def _module():
    return load_inline("rowops_clip", "void clip(torch::Tensor, double);", SOURCE, functions=["clip"])


def clip_(values, limit):
    _module().clip(values, limit)
