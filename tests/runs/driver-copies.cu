// The driver's copies that find out the direction themselves, and the context of a stream.
// Shows: driver-copies stream-context
#include <cuda.h>
#include <cstdio>

int main() {
  int given[2] = {7, 9}, got[2] = {}, *first, *second;
  cudaMalloc(&first, sizeof given);
  cudaMalloc(&second, sizeof given);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cuMemcpy((CUdeviceptr)first, (CUdeviceptr)given, sizeof given);
  cuMemcpyAsync((CUdeviceptr)second, (CUdeviceptr)first, sizeof given, stream);
  cuMemcpyAsync((CUdeviceptr)got, (CUdeviceptr)second, sizeof given, stream);
  cudaStreamSynchronize(stream);
  printf("copied %d %d\n", got[0], got[1]);

  CUcontext primary, of_stream = nullptr, of_default = nullptr;
  cuDevicePrimaryCtxRetain(&primary, 0);
  cuStreamGetCtx(stream, &of_stream);
  cuStreamGetCtx(nullptr, &of_default);
  printf("same context %d %d\n", of_stream == primary, of_default == primary);
}
