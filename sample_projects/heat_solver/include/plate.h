#pragma once

#include <cstddef>

#include <cuda_runtime.h>

// A square plate with insulated edges, whose temperatures live on the device.
class Plate {
public:
    Plate(int size, float hot);
    ~Plate();
    Plate(const Plate&) = delete;
    Plate& operator=(const Plate&) = delete;

    void advance(int steps, float rate);

    // Starts copying the temperatures to the host. Later steps overlap with the copy.
    void request_snapshot();
    const float* wait_for_snapshot();

    std::size_t cells() const { return static_cast<std::size_t>(size_) * size_; }
    cudaStream_t stream() const { return compute_; }

private:
    std::size_t bytes() const { return cells() * sizeof(float); }

    int size_;
    float* current_ = nullptr;
    float* next_ = nullptr;
    float* staging_ = nullptr;
    float* snapshot_ = nullptr;
    cudaStream_t compute_;
    cudaStream_t transfer_;
    cudaEvent_t staged_;
    cudaEvent_t copied_;
};
