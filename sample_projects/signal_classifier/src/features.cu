#include "features.cuh"

#include <cub/block/block_reduce.cuh>

constexpr int kUsedBins = kBins - 1;  // all but the constant term
constexpr int kBinsPerBand = kUsedBins / kBands;
constexpr float kNoiseLevel = 4.0f;

__global__ void add_tones(float* signals) {
    const float cycles = 40.0f + 50.0f * (blockIdx.x % kClasses);
    for (int t = threadIdx.x; t < kSamples; t += blockDim.x)
        signals[blockIdx.x * kSamples + t] += sinpif(2.0f * cycles * t / kSamples);
}

// Scales each spectrum to sum to one, so that loudness does not decide the class.
__global__ void relative_power(const cufftComplex* spectra, float* power) {
    using Reduce = cub::BlockReduce<float, kUsedBins>;
    __shared__ Reduce::TempStorage scratch;
    __shared__ float total;

    const cufftComplex bin = spectra[blockIdx.x * kBins + threadIdx.x + 1];
    const float energy = bin.x * bin.x + bin.y * bin.y;
    const float sum = Reduce(scratch).Sum(energy);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    power[blockIdx.x * kUsedBins + threadIdx.x] = energy / total;
}

FeatureSource::FeatureSource(unsigned long long seed)
    : signals_(kBatch * kSamples), power_(kBatch * kUsedBins), bands_(kBatch * kBands), spectra_(kBatch * kBins) {
    CHECK(curandCreateGenerator(&noise_, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    CHECK(curandSetPseudoRandomGeneratorSeed(noise_, seed));
    CHECK(cufftPlan1d(&plan_, kSamples, CUFFT_R2C, kBatch));

    CHECK(cudnnCreate(&dnn_));
    CHECK(cudnnCreateTensorDescriptor(&power_shape_));
    CHECK(cudnnCreateTensorDescriptor(&band_shape_));
    CHECK(cudnnCreatePoolingDescriptor(&pooling_));
    CHECK(cudnnSetTensor4dDescriptor(power_shape_, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, kBatch, 1, 1, kUsedBins));
    CHECK(cudnnSetTensor4dDescriptor(band_shape_, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, kBatch, 1, 1, kBands));
    CHECK(cudnnSetPooling2dDescriptor(pooling_, CUDNN_POOLING_MAX, CUDNN_NOT_PROPAGATE_NAN,
                                      1, kBinsPerBand, 0, 0, 1, kBinsPerBand));
}

FeatureSource::~FeatureSource() {
    cudnnDestroyPoolingDescriptor(pooling_);
    cudnnDestroyTensorDescriptor(band_shape_);
    cudnnDestroyTensorDescriptor(power_shape_);
    cudnnDestroy(dnn_);
    cufftDestroy(plan_);
    curandDestroyGenerator(noise_);
}

const float* FeatureSource::next_batch() {
    TraceScope trace("features");
    const float one = 1.0f, zero = 0.0f;
    float* signals = thrust::raw_pointer_cast(signals_.data());
    float* power = thrust::raw_pointer_cast(power_.data());
    float* bands = thrust::raw_pointer_cast(bands_.data());
    cufftComplex* spectra = thrust::raw_pointer_cast(spectra_.data());

    CHECK(curandGenerateNormal(noise_, signals, signals_.size(), 0.0f, kNoiseLevel));
    add_tones<<<kBatch, 256>>>(signals);
    CHECK(cufftExecR2C(plan_, signals, spectra));
    relative_power<<<kBatch, kUsedBins>>>(spectra, power);
    CHECK(cudaGetLastError());
    CHECK(cudnnPoolingForward(dnn_, pooling_, &one, power_shape_, power, &zero, band_shape_, bands));
    return bands;
}
