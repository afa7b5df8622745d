#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

#include <cuda_runtime.h>

#include "search.h"

namespace {

constexpr int kRows = 1 << 16;
constexpr int kPlantedEvery = kRows / kQueries;
constexpr float kThreshold = 0.3f;

void require(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "GPU error: %s\n", cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
}

template <typename T>
T* allocate(size_t count) {
    T* memory = nullptr;
    require(cudaMallocManaged(&memory, count * sizeof(T)));
    return memory;
}

void finish() {
    require(cudaGetLastError());
    require(cudaDeviceSynchronize());
}

}  // namespace

int main() {
    half* base = allocate<half>(kRows * kDim);
    half* queries = allocate<half>(kQueries * kDim);
    float* scores = allocate<float>(kRows * kQueries);
    const Quantized base8{allocate<int>(kRows * kWords), allocate<float>(kRows), kRows};
    const Quantized queries8{allocate<int>(kQueries * kWords), allocate<float>(kQueries), kQueries};
    const Shortlist list{allocate<int>(kRows), allocate<int>(1), allocate<unsigned long long>(1)};
    *list.count = 0;
    *list.slowest_block_ticks = 0;

    // Rows have about unit length. Each query is a noisy copy of one, which the search should find.
    std::mt19937 random(7);
    std::normal_distribution<float> element(0.0f, 1.0f / std::sqrt(static_cast<float>(kDim)));
    for (int i = 0; i < kRows * kDim; ++i) base[i] = __float2half(element(random));
    for (int i = 0; i < kQueries * kDim; ++i) {
        const float planted = __half2float(base[i / kDim * kPlantedEvery * kDim + i % kDim]);
        queries[i] = __float2half(planted + 0.2f * element(random));
    }

    quantize(base, base8);
    quantize(queries, queries8);
    shortlist(base8, queries8, kThreshold, list);
    finish();
    const int count = *list.count;
    rescore(base, queries, list.ids, count, scores);
    finish();

    int found = 0;
    for (int q = 0; q < kQueries && count > 0; ++q) {
        int best = 0;
        for (int entry = 1; entry < count; ++entry)
            if (scores[entry * kQueries + q] > scores[best * kQueries + q]) best = entry;
        found += list.ids[best] == q * kPlantedEvery;
    }
    std::printf("shortlisted %d of %d rows; the slowest block took %llu ticks\n", count, kRows,
                *list.slowest_block_ticks);
    std::printf("found %d of %d planted rows\n", found, kQueries);

    require(cudaDeviceReset());
    return found == kQueries ? EXIT_SUCCESS : EXIT_FAILURE;
}
