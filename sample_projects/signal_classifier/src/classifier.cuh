#pragma once

#include <cublas_v2.h>
#include <thrust/device_vector.h>

#include "common.h"

// Picks the class whose summed training features point most nearly the same way as the signal's.
class Classifier {
public:
    Classifier();
    ~Classifier();

    void learn(const float* features);
    void finish_learning();
    int count_correct(const float* features);

    // kClasses rows of kBands values on the device.
    float* templates() { return thrust::raw_pointer_cast(templates_.data()); }

private:
    cublasHandle_t blas_;
    thrust::device_vector<float> templates_, labels_, scores_;
};
