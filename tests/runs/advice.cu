// Faults that `hipest fix` leaves, as they are and as their rules' advice leaves them.
// Shows: outranked-inner-operator raw-half-number
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdio>

namespace complex {
__device__ inline float2 operator+(float2 z, float real) { return make_float2(z.x + real, z.y); }

__global__ void shift(float2 z) {
#ifdef ADVISED
  z = z + float(1);
#else
  z = z + 1;
#endif
  printf("outranked-inner-operator %g %g\n", z.x, z.y);
}
}  // namespace complex

int main() {
  complex::shift<<<1, 1>>>(make_float2(3, 4));
  cudaDeviceSynchronize();
#ifdef ADVISED
  const __half2 pair(__ushort_as_half(0x3c00), __ushort_as_half(0x4000));
#else
  const __half2 pair(__half2_raw{0x3c00, 0x4000});
#endif
  printf("raw-half-number %g %g\n", __low2float(pair), __high2float(pair));
}
