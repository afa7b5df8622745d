// Code that compiles after HIPIFY, and computes something else. Each line of output starts with the rule that says so.
// Shows: result-sign other-result other-edge-result host-rounding wider-result saturated-nan complex-range
// Shows: bf16-pair-comparison pair-comparison half-order unclamped-cast raw-half-number bitwise-reduce ignored-bound
// Shows: host-min-max outranked-min-max outranked-operator
// Shows: result-signs wide-conversions clamped-nan float-overloads odd-bessel half-rounding half-casts pair-order
// Shows: half-tests half-clamps cub-shuffle-bounds min-max own-operators mark-the-bits preferred saturation
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cub/cub.cuh>

// float2 as a complex number, and a maximum in the type of its first operand.
__host__ __device__ inline float2 operator+(float2 z, float real) { return make_float2(z.x + real, z.y); }
__host__ __device__ inline float2 operator-(float real, const float2& z) { return make_float2(real - z.x, -z.y); }
__host__ __device__ inline void operator+=(float2& z, float real) { z.x += real; }
__host__ __device__ inline int2 operator*(int2 v, float by) { return make_int2(v.x * by, v.y * by); }
template <class A, class B> __host__ __device__ A max(A a, B b) { return a > A(b) ? a : A(b); }

__global__ void numbers(unsigned bits, float x, float none, int n) {
  printf("result-sign %g %u %d\n", float(32 - 2 * __popc(bits)), __umul24(bits, 255) >> 28, __popcll(bits) - 40 < 0);
  const __half h = __float2half(x), nan = __float2half(none), big = __float2half(200 * x);
  printf("other-result %d %d %d %g\n", __half2int_rn(h), __half2int_ru(h), __half2short_rd(__hneg(h)),
         __half2float(__int2half_ru(2047 + n)));
  printf("odd-bessel %.0f\n", cyl_bessel_i1(-10.0 * n) / 1000);
  printf("other-edge-result %d %d\n", __hne(nan, h), __hisinf(__float2half(-1e9f * x)));
  printf("wide-conversions %lld %d\n", __float2ll_rn(1e30f * x), __double2int_rn(none));
  printf("half-clamps %g\n", __low2float(__hadd2_sat(__half2half2(nan), __half2half2(h))));
  printf("saturated-nan %g\n", __saturatef(none));
  printf("wider-result %d %d\n", int(sizeof(rsqrt(x))), int(sizeof(erfinv(x))));
  printf("half-order %d %d\n", nan <= h, nan >= h);
  printf("unclamped-cast %d %d\n", (unsigned char)big, static_cast<signed char>(big));

  const __half2 p = __floats2half2_rn(1, x), q = __floats2half2_rn(1, 1);
  const __nv_bfloat162 a = __float22bfloat162_rn(make_float2(0, x)), b = __float22bfloat162_rn(make_float2(1, x));
  printf("pair-comparison %d %d %d %d\n", p <= q, p != q, a < b, a != b);
  printf("bf16-pair-comparison %g %g %d\n", __high2float(__hgt2(a, b)), __high2float(__hisnan2(a)), __hbneu2(a, b));

  printf("outranked-min-max %g %g\n", double(max(-5 * n, size_t(0))), double(max(n, 2 * x)));
  printf("min-max %d\n", int(sizeof(min(short(n), n))));
  float2 z = make_float2(3, x);
  const float2 sum = z + 1, difference = 1.0 - z;
  z += n;
  const int2 half = make_int2(10, 20) * 0.5;
  printf("outranked-operator %g %g %g %g %d\n", sum.y, difference.y, z.x, z.y, half.y);
}

__global__ void lanes() {
  const int below = cub::ShuffleDown<32>(int(threadIdx.x), 2, 20, 0xffffffff);
  const int above = cub::ShuffleUp<32>(int(threadIdx.x), 2, 18, 0xffffffff);
  if (threadIdx.x == 19) printf("ignored-bound %d %d\n", below, above);
  if (threadIdx.x % 3 == 0) {
    auto active = __activemask();
    const unsigned bits = __reduce_or_sync(active, 1u << threadIdx.x);
    if (threadIdx.x == 0) printf("bitwise-reduce %x\n", bits);
  }
}

int main(int count, char**) {
  numbers<<<1, 1>>>(0xfffffff0, 1.75f, NAN, 2);
  cudaDeviceSynchronize();
  lanes<<<1, 32>>>();
  cudaDeviceSynchronize();

  printf("host-rounding %g %g\n", __half2float(__float2half_rd(7.3f * count)), __half2float(__float2half_ru(0.1f * count)));
  const double step = min(0.75 * count, 2.5);
  printf("host-min-max %g\n", step);
  const cuFloatComplex big = make_cuFloatComplex(3e20f, 4e20f), small = make_cuFloatComplex(3e-25f, 4e-25f);
  printf("complex-range %g %g\n", cuCabsf(big), cuCrealf(cuCdivf(small, small)));
  const __half_raw one = {0x3c00};
  printf("raw-half-number %g\n", __half2float(one));
}
