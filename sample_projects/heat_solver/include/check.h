#pragma once

#include <cstdio>
#include <cstdlib>

#include <cuda_runtime.h>

#define cudaCheck(call) exit_on_error((call), __FILE__, __LINE__)

inline void exit_on_error(cudaError_t status, const char* file, int line) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(status));
        std::exit(EXIT_FAILURE);
    }
}
