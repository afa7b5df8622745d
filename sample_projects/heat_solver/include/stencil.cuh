#pragma once

#include <cuda_runtime.h>

// Sets a disc in the middle of the n x n grid to `hot` and the rest to zero.
void launch_hot_spot(float* grid, int n, float hot, cudaStream_t stream);

// Takes one explicit Euler step. `rate` is alpha * dt / dx^2, and is stable up to 0.25.
void launch_diffuse(const float* current, float* next, int n, float rate, cudaStream_t stream);
