#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include <cuda_runtime.h>

#include "check.h"
#include "plate.h"

namespace {

constexpr float kRate = 0.2f;
constexpr float kHot = 100.0f;
constexpr int kMaxSize = 16384;
constexpr int kStepsPerReport = 500;

// The edges are insulated, so the total should stay level while the peak falls.
void report(Plate& plate, int step) {
    const float* first = plate.wait_for_snapshot();
    const float* last = first + plate.cells();
    std::printf("step %6d  peak %8.3f  total %.6e\n", step, *std::max_element(first, last),
                std::accumulate(first, last, 0.0));
}

}  // namespace

int main(int argc, char** argv) {
    const int size = argc > 1 ? std::atoi(argv[1]) : 1024;
    const int steps = argc > 2 ? std::atoi(argv[2]) : 5000;
    if (size < 1 || size > kMaxSize || steps < 1) {
        std::fprintf(stderr, "usage: %s [size, up to %d] [steps]\n", argv[0], kMaxSize);
        return EXIT_FAILURE;
    }

    cudaDeviceProp device;
    cudaCheck(cudaSetDevice(0));
    cudaCheck(cudaGetDeviceProperties(&device, 0));
    std::printf("%d x %d plate on %s\n", size, size, device.name);

    Plate plate(size, kHot);
    cudaEvent_t start, stop;
    cudaCheck(cudaEventCreate(&start));
    cudaCheck(cudaEventCreate(&stop));

    cudaCheck(cudaEventRecord(start, plate.stream()));
    for (int done = 0; done < steps;) {
        const int batch = std::min(kStepsPerReport, steps - done);
        plate.request_snapshot();
        plate.advance(batch, kRate);
        report(plate, done);
        done += batch;
    }
    cudaCheck(cudaEventRecord(stop, plate.stream()));
    plate.request_snapshot();
    report(plate, steps);

    float milliseconds = 0.0f;
    cudaCheck(cudaEventElapsedTime(&milliseconds, start, stop));
    std::printf("%.3f ms per step\n", milliseconds / steps);

    cudaCheck(cudaEventDestroy(stop));
    cudaCheck(cudaEventDestroy(start));
    return EXIT_SUCCESS;
}
