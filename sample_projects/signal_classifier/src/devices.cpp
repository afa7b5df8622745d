#include "devices.h"

#include <cuda_runtime.h>
#include <nvml.h>

#include "common.h"

constexpr unsigned kBusyPercent = 20;

std::vector<int> idle_devices() {
    int count = 0;
    CHECK(cudaGetDeviceCount(&count));
    CHECK(nvmlInit());

    std::vector<int> idle;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        // NVML numbers devices in its own order, so match them by bus address.
        char address[32];
        nvmlDevice_t device;
        nvmlUtilization_t load;
        CHECK(cudaDeviceGetPCIBusId(address, sizeof address, ordinal));
        CHECK(nvmlDeviceGetHandleByPciBusId(address, &device));
        CHECK(nvmlDeviceGetUtilizationRates(device, &load));
        if (load.gpu < kBusyPercent) idle.push_back(ordinal);
    }
    CHECK(nvmlShutdown());
    return idle;
}
