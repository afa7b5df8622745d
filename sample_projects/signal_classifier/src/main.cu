#include <cstdio>
#include <memory>
#include <vector>

#include <cuda_runtime.h>
#include <nccl.h>

#include "classifier.cuh"
#include "devices.h"
#include "features.cuh"

constexpr int kTrainingBatches = 16;

struct Worker {
    explicit Worker(int device) : source(1234 + device) {}
    FeatureSource source;
    Classifier model;
};

static void run(const std::vector<int>& devices) {
    const int ranks = static_cast<int>(devices.size());
    std::vector<ncclComm_t> comms(ranks);
    CHECK(ncclCommInitAll(comms.data(), ranks, devices.data()));

    std::vector<std::unique_ptr<Worker>> workers;
    for (const int device : devices) {
        CHECK(cudaSetDevice(device));
        Worker& worker = *workers.emplace_back(std::make_unique<Worker>(device));
        for (int batch = 0; batch < kTrainingBatches; ++batch) worker.model.learn(worker.source.next_batch());
    }

    CHECK(ncclGroupStart());
    for (int rank = 0; rank < ranks; ++rank) {
        float* sums = workers[rank]->model.templates();
        CHECK(ncclAllReduce(sums, sums, kClasses * kBands, ncclFloat, ncclSum, comms[rank], nullptr));
    }
    CHECK(ncclGroupEnd());

    int correct = 0;
    for (int rank = 0; rank < ranks; ++rank) {
        CHECK(cudaSetDevice(devices[rank]));
        Worker& worker = *workers[rank];
        worker.model.finish_learning();
        correct += worker.model.count_correct(worker.source.next_batch());
        workers[rank].reset();
    }
    for (ncclComm_t comm : comms) CHECK(ncclCommDestroy(comm));
    std::printf("%d of %d signals classified correctly\n", correct, ranks * kBatch);
}

int main() try {
    const std::vector<int> devices = idle_devices();
    if (devices.empty()) throw std::runtime_error("no GPU is idle");
    run(devices);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
