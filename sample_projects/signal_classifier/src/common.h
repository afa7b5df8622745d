#pragma once

#include <stdexcept>
#include <string>

#include <nvtx3/nvToolsExt.h>

constexpr int kSamples = 1024;           // per signal
constexpr int kBins = kSamples / 2 + 1;  // per spectrum
constexpr int kBands = 128;              // features per signal
constexpr int kClasses = 8;
constexpr int kBatch = 4096;             // signal i belongs to class i % kClasses

// Every library used here reports success as zero.
#define CHECK(call)                                                                   \
    do {                                                                              \
        if (const int status_ = static_cast<int>(call))                               \
            throw std::runtime_error(#call " failed with " + std::to_string(status_)); \
    } while (0)

// Labels a scope on the profiler's timeline.
struct TraceScope {
    explicit TraceScope(const char* name) { nvtxRangePushA(name); }
    ~TraceScope() { nvtxRangePop(); }
};
