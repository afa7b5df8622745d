#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda_bf16.h>
#include <nvToolsExt.h>
#include <torch/types.h>

#include "reduce.cuh"

// One warp for each row.
__global__ void rms_norm_kernel(const __nv_bfloat16* input, float* output, int width, float epsilon) {
    const size_t row = static_cast<size_t>(blockIdx.x) * width;
    float squares = 0.0f;
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
        const float value = __bfloat162float(input[row + i]);
        squares += value * value;
    }
    const float scale = rsqrtf(warp_sum(squares) / width + epsilon);
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
        output[row + i] = __bfloat162float(input[row + i]) * scale;
    }
}

torch::Tensor rms_norm(const torch::Tensor& input, double epsilon) {
    TORCH_CHECK(input.is_cuda() && input.dim() == 2 && input.is_contiguous(), "expected a matrix on the GPU");
    TORCH_CHECK(input.scalar_type() == torch::kBFloat16, "expected bfloat16");
    const c10::cuda::CUDAGuard guard(input.device());
    auto output = torch::empty_like(input, torch::kFloat);
    const auto* data = reinterpret_cast<const __nv_bfloat16*>(input.data_ptr());
    cudaStream_t stream = at::cuda::getCurrentCUDAStream();

    nvtxRangePushA("rms_norm");
    rms_norm_kernel<<<input.size(0), 32, 0, stream>>>(data, output.data_ptr<float>(), input.size(1), epsilon);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    nvtxRangePop();
    return output;
}
