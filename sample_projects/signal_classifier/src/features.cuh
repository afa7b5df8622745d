#pragma once

#include <cudnn.h>
#include <cufft.h>
#include <curand.h>
#include <thrust/device_vector.h>

#include "common.h"

// Makes noisy tones on the current device and reduces each to the peak power in its bands.
class FeatureSource {
public:
    explicit FeatureSource(unsigned long long seed);
    ~FeatureSource();

    // kBatch rows of kBands values on the device, valid until the next call.
    const float* next_batch();

private:
    curandGenerator_t noise_;
    cufftHandle plan_;
    cudnnHandle_t dnn_;
    cudnnTensorDescriptor_t power_shape_, band_shape_;
    cudnnPoolingDescriptor_t pooling_;
    thrust::device_vector<float> signals_, power_, bands_;
    thrust::device_vector<cufftComplex> spectra_;
};
