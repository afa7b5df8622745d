#include "classifier.cuh"

#include <thrust/count.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/tabulate.h>

namespace {

constexpr float kOne = 1.0f, kZero = 0.0f;

struct OneHot {
    __host__ __device__ float operator()(int i) const { return i % kClasses == i / kClasses % kClasses; }
};

struct IsCorrect {
    const float* scores;

    __host__ __device__ bool operator()(int signal) const {
        const float* row = scores + signal * kClasses;
        int best = 0;
        for (int c = 1; c < kClasses; ++c)
            if (row[c] > row[best]) best = c;
        return best == signal % kClasses;
    }
};

}  // namespace

Classifier::Classifier() : templates_(kClasses * kBands), labels_(kBatch * kClasses), scores_(kBatch * kClasses) {
    CHECK(cublasCreate(&blas_));
    thrust::tabulate(labels_.begin(), labels_.end(), OneHot{});
}

Classifier::~Classifier() { cublasDestroy(blas_); }

void Classifier::learn(const float* features) {
    TraceScope trace("learn");
    CHECK(cublasSgemm(blas_, CUBLAS_OP_N, CUBLAS_OP_T, kBands, kClasses, kBatch, &kOne, features, kBands,
                      thrust::raw_pointer_cast(labels_.data()), kClasses, &kOne, templates(), kBands));
}

void Classifier::finish_learning() {
    for (int c = 0; c < kClasses; ++c) {
        float length = 0.0f;
        CHECK(cublasSnrm2(blas_, kBands, templates() + c * kBands, 1, &length));
        const float scale = 1.0f / length;
        CHECK(cublasSscal(blas_, kBands, &scale, templates() + c * kBands, 1));
    }
}

int Classifier::count_correct(const float* features) {
    TraceScope trace("classify");
    float* scores = thrust::raw_pointer_cast(scores_.data());
    CHECK(cublasSgemm(blas_, CUBLAS_OP_T, CUBLAS_OP_N, kClasses, kBatch, kBands, &kOne, templates(), kBands,
                      features, kBands, &kZero, scores, kClasses));
    const thrust::counting_iterator<int> first(0);
    return thrust::count_if(thrust::device, first, first + kBatch, IsCorrect{scores});
}
