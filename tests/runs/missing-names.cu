// Names and forms that HIP lacks, so that this does not build after HIPIFY.
// Shows: runtime standard-headers calling-conventions driver-integers misspelt-attributes peer-access-flag
// Shows: kernel-pointers event-flags typed-device-pointer memory-locations symbol-copy-defaults
// Shows: typed-min-max host-rsqrt trap grid-constant nvcc-attributes cache-hint-loads uncached-loads
// Shows: cache-hint-stores words read-only-loads find-first-set block-atomics system-increments signed-bit-atomics
// Shows: float-sincos fast-tanh aligned-vectors pipeline-copies leaked-macros
// Shows: half half-names bfloat16 bfloat16-from-float bfloat16-constants half-atomics half2-min-max
// Shows: raw-pair-to-floats drop-register allow-narrowing keep-own-definition mark-the-bits failing-calls
// Shows: reach-the-bits
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_pipeline_primitives.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

#include <cstdio>

struct __builtin_align__(16) Sizes { int first, second; };
constexpr int MASK1 = 6;
__device__ int counts[4] = {1, 2, 3, 4};
__device__ unsigned wrapping = 2;
__device__ long long flags = -2;
__device__ __half2 pair_total;
__device__ __nv_bfloat16 total;
__device__ float stored[4];

__host__ __device__ inline float2 operator*(float2 a, float2 b) {
  return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

__global__ void integers(const __grid_constant__ Sizes sizes, const uint3* corner, unsigned long wide) {
  register int __local = sizes.first;
  if (sizes.second < 0) __trap();
  const float narrowed[] = {__local, sizes.second};
  printf("%g %g %d %d\n", narrowed[0], narrowed[1], MASK1, int(alignof(Sizes)));
  printf("%u %lld %llu %d\n", umin(-1, __local), llmax(-1, __local), ullmin(-1, wide), __ffsll(wide));
  const int before = atomicAdd_block(counts, 5), most = atomicMax_block(counts, 2);
  const unsigned first = atomicInc_system(&wrapping, 2), second = atomicDec_system(&wrapping, 7);
  const long long all = atomicAnd(&flags, -5ll), some = atomicXor(&flags, 1ll);
  printf("%d %d %u %u %u %lld %lld %lld\n", before, most, first, second, wrapping, all, some, flags);

  __stcg(stored, 1.5f), __stcs(stored + 1, 2.5f), __stwb(stored + 2, 3.5f), __stwt(stored + 3, 4.5f);
  printf("%g %g %g %g %g\n", __ldca(stored), __ldcs(stored + 1), __ldlu(stored + 2), __ldcg(stored + 3), __ldcv(stored));
  __shared__ int staged[2];
  __pipeline_memcpy_async(staged, corner, 8, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  printf("%d %d %d\n", staged[0], staged[1], __ldg(reinterpret_cast<const ushort4*>(corner)).z);
}

__global__ void reals(float x) {
  float sine, cosine;
  sincos(x, &sine, &cosine);
  const float2 square = make_float2(x, 1) * make_float2(x, 1);
  const double4_32a wide = make_double4_32a(x, 2, 3, 4);
  printf("%.4f %.4f %.2f %g %g %g %g\n", sine, cosine, __tanhf(x), square.x, square.y, wide.x, double(INT_MAX));

  const nv_half2 pair = __floats2half2_rn(x, -x);
  atomicAdd(&pair_total, pair), atomicAdd(&pair_total, __hmax2(pair, __floats2half2_rn(3, -3)));
  const nv_bfloat162 both = make_bfloat162(__float2bfloat16_rn(x / 3), CUDART_ONE_BF16);
  atomicAdd(&total, both.x), atomicAdd(&total, __float2bfloat162_rn(x).y);
  printf("%g %g %g %g\n", __low2float(pair_total), __high2float(pair_total), float(total), float(both.y));
  const unsigned bits = x * 0x3000;
  const __half2_raw raw = {(unsigned short)bits, (unsigned short)(bits + 0x400)};
  __half2_raw swapped;
  swapped.x = raw.y, swapped.y = raw.x + 1;
  printf("%x %x\n", swapped.x, static_cast<__half2_raw>(__half2(swapped)).y);
  printf("%g %g\n", __internal_halfraw2_to_float2(raw).x, __internal_halfraw2_to_float2(raw).y);
}

template <class T> __global__ void scale(T* value) { *value *= counts[1]; }
static cuuint64_t CUDART_CB twice(cuuint32_t n) { return 2ull * n; }

int main(int count, char**) {
  uint3 *corner, *mapped;
  cudaMallocHost(&corner, sizeof *corner);
  *corner = make_uint3(250, 8, 9);
  cudaHostGetDevicePointer(&mapped, corner, 0);
  integers<<<1, 1>>>({3, 4}, mapped, 1ul << 40);
  reals<<<1, 1>>>(1.25f);
  cudaDeviceSynchronize();

  float* value;
  cudaMallocManaged(&value, sizeof *value);
  *value = 1.5f;
  cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
  cudaEvent_t event;
  const int given[] = {0, 6};
  void* arguments[] = {&value};
  int errors = cudaMemAdvise(value, sizeof *value, cudaMemAdviseSetPreferredLocation, device) != cudaSuccess;
  errors += cudaMemPrefetchAsync(value, sizeof *value, device, 0) != cudaSuccess;
  errors += cudaEventCreate(&event, cudaEventDisableTiming) != cudaSuccess;
  errors += cudaMemcpyToSymbolAsync(counts, given, sizeof given) != cudaSuccess;
  errors += cudaFuncSetCacheConfig(scale<float>, cudaFuncCachePreferL1) != cudaSuccess;
  errors += cudaLaunchKernel(scale<float>, 1, 1, arguments) != cudaSuccess;
  errors += cuCtxSynchronize() != CUDA_SUCCESS;
  errors += cudaProfilerStop() != cudaSuccess;
  const cudaDeviceAttr attribute = cudaDevAttrMaxBlocksPerMultiprocessor;
  printf("%d %g %d %d %d\n", errors, *value, int(twice(count)), cudaPeerAccessDefault, attribute != cudaDevAttrWarpSize);
  printf("%g %g %d\n", rsqrtf(4.f * count), rsqrt(16.0 * count), int(sizeof(rsqrt(*value))));
}
