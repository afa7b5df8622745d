// HIPIFY picks AMD's FNUZ formats, whose bits mean other numbers.
// Shows: fp8 fp8-header fp8-conversions
// Targets: gfx90a gfx942
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>

__host__ __device__ void show(float large) {
  const __nv_fp8x4_e4m3 four(__floats2half2_rn(1, 2), __floats2half2_rn(3, 4));
  const float4 back = float4(four);
  printf("fp8 %08x %g %g %g %g\n", four.__x, back.x, back.y, back.z, back.w);
  printf("fp8 %g %g %g\n", float(__nv_fp8_e4m3(-large)), float(__nv_fp8_e5m2(large)), float(__nv_fp8_e4m3(300)));
  printf("fp8-conversions %x %x\n", __nv_cvt_float_to_fp8(large, __NV_SATFINITE, __NV_E4M3),
         __nv_cvt_float2_to_fp8x2(make_float2(1, -large), __NV_SATFINITE, __NV_E5M2));
}

__global__ void on_device(float large) { show(large); }

int main() {
  on_device<<<1, 1>>>(INFINITY);
  cudaDeviceSynchronize();
  show(INFINITY);
}
