"""What the training loop prints about the GPU and its gradients."""

import cupy
import pynvml

_count_overflows = cupy.RawKernel(
    r"""
    extern "C" __global__ void count_overflows(const float* values, int count, int* total) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        unsigned votes = __ballot_sync(0xffffffff, i < count && !isfinite(values[i]));
        if (threadIdx.x % 32 == 0) atomicAdd(total, __popc(votes));
    }
    """,
    "count_overflows",
)


def overflows(tensor):
    values, total = cupy.from_dlpack(tensor.flatten()), cupy.zeros(1, cupy.int32)
    _count_overflows((values.size // 256 + 1,), (256,), (values, cupy.int32(values.size), total))
    return int(total[0])


def watts():
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetPowerUsage(pynvml.nvmlDeviceGetHandleByIndex(0)) / 1000
