#include "plate.h"

#include <utility>

#include "check.h"
#include "stencil.cuh"

Plate::Plate(int size, float hot) : size_(size) {
    cudaCheck(cudaMalloc(&current_, bytes()));
    cudaCheck(cudaMalloc(&next_, bytes()));
    cudaCheck(cudaMalloc(&staging_, bytes()));
    cudaCheck(cudaMallocHost(reinterpret_cast<void**>(&snapshot_), bytes()));
    cudaCheck(cudaStreamCreateWithFlags(&compute_, cudaStreamNonBlocking));
    cudaCheck(cudaStreamCreateWithFlags(&transfer_, cudaStreamNonBlocking));
    cudaCheck(cudaEventCreateWithFlags(&staged_, cudaEventDisableTiming));
    cudaCheck(cudaEventCreateWithFlags(&copied_, cudaEventDisableTiming));
    launch_hot_spot(current_, size_, hot, compute_);
}

Plate::~Plate() {
    cudaCheck(cudaDeviceSynchronize());
    cudaCheck(cudaEventDestroy(copied_));
    cudaCheck(cudaEventDestroy(staged_));
    cudaCheck(cudaStreamDestroy(transfer_));
    cudaCheck(cudaStreamDestroy(compute_));
    cudaCheck(cudaFreeHost(snapshot_));
    cudaCheck(cudaFree(staging_));
    cudaCheck(cudaFree(next_));
    cudaCheck(cudaFree(current_));
}

void Plate::advance(int steps, float rate) {
    for (int step = 0; step < steps; ++step) {
        launch_diffuse(current_, next_, size_, rate, compute_);
        std::swap(current_, next_);
    }
}

void Plate::request_snapshot() {
    // Later steps overwrite both grids, so the slow copy to the host reads a third.
    cudaCheck(cudaMemcpyAsync(staging_, current_, bytes(), cudaMemcpyDeviceToDevice, compute_));
    cudaCheck(cudaEventRecord(staged_, compute_));
    cudaCheck(cudaStreamWaitEvent(transfer_, staged_, 0));
    cudaCheck(cudaMemcpyAsync(snapshot_, staging_, bytes(), cudaMemcpyDeviceToHost, transfer_));
    cudaCheck(cudaEventRecord(copied_, transfer_));
}

const float* Plate::wait_for_snapshot() {
    cudaCheck(cudaEventSynchronize(copied_));
    return snapshot_;
}
