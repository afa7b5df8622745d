// The SIMD video functions, directed rounding, and what HIP lacks for half and bfloat16.
// Shows: simd-parts simd-arithmetic simd-compare simd-distances two-way-dot-product dpx directed-rounding
// Shows: rounded-operations rounded-pairs unfused-operations rounded-roots bfloat16-rounding
// Shows: bfloat16-to-integer half-conversions pair-masks half-steps half-functions bfloat16-functions subnormal-fma
#include <cuda_bf16.h>
#include <cstdio>
#include <cstring>

typedef unsigned long long u64;
constexpr int SAMPLES = 2048, MOST = 700;
struct Table {
  char names[MOST][80];
  u64 values[MOST][SAMPLES];
};

// Draws operands that are often at an edge, and keeps each result in the next row.
struct Sample {
  Table* table;
  int number, row;
  u64 state;

  __device__ u64 next() {
    u64 x = state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }
  __device__ __noinline__ u64 integer(int bits) {
    const u64 x = next(), y = next(), top = 1ull << (bits - 1);
    const u64 edges[] = {0, 1, ~0ull, top, top - 1, 0x807f80ff7fff8000, 255, 256};
    const u64 kinds[] = {edges[y % 8], y % 70, y % 300, y >> x / 8 % 64, 0 - (y >> x / 8 % 64), y & y >> 9 & y << 7, y, y};
    return kinds[x % 8];
  }
  __device__ __noinline__ u64 real(int bits, int fraction) {
    const u64 x = next(), y = next(), unit = 1ull << fraction, sign = (x >> 63) << (bits - 1);
    const u64 infinity = (1ull << (bits - 1)) - unit, one = (infinity >> 1) & infinity;
    const u64 edges[] = {0, 1, unit - 1, unit, one, infinity - 1, infinity, infinity + unit / 2};
    const u64 part = y % unit, few = part >> x / 8 % fraction << x / 8 % fraction, near = one + (x / 512 % 9 - 4) * unit;
    const u64 large = bits == 16 && fraction == 10 ? one + x / 512 % 15 * unit : one + x / 512 % 66 * unit;
    const u64 kinds[] = {edges[y % 8], y % infinity, y % (4 * unit), near + part, near + few, near + few, large + few, (y % infinity & infinity) + few};
    return sign | kinds[x % 8];
  }
  __device__ __noinline__ void bits(const char* name, u64 value) {
    for (int i = 0; number == 0 && name[i]; ++i) table->names[row][i] = name[i];
    table->values[row++][number] = value;
  }
  // The bits of a NaN may differ.
  __device__ static u64 tidy(u64 x, u64 infinity, u64 sign) { return (x & (sign - 1)) > infinity ? sign - 1 : x; }
  __device__ void f32(const char* name, float x) { bits(name, tidy(__float_as_uint(x), 0x7f800000, 1u << 31)); }
  __device__ void f64(const char* name, double x) { bits(name, tidy(__double_as_longlong(x), 0x7ffull << 52, 1ull << 63)); }
  __device__ void f16(const char* name, unsigned x) { bits(name, tidy(x >> 16, 0x7c00, 0x8000) << 16 | tidy(x & 0xffff, 0x7c00, 0x8000)); }
  __device__ void bf16(const char* name, unsigned x) { bits(name, tidy(x >> 16, 0x7f80, 0x8000) << 16 | tidy(x & 0xffff, 0x7f80, 0x8000)); }
};

template <class To, class From> __device__ To as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
template <class T> __device__ void keep(Sample& s, const char* name, T x) { s.bits(name, x); }
__device__ void keep(Sample& s, const char* name, float x) { s.f32(name, x); }
__device__ void keep(Sample& s, const char* name, double x) { s.f64(name, x); }
__device__ void keep(Sample& s, const char* name, __half x) { s.f16(name, as<unsigned short>(x)); }
__device__ void keep(Sample& s, const char* name, __half2 x) { s.f16(name, as<unsigned>(x)); }
__device__ void keep(Sample& s, const char* name, __nv_bfloat16 x) { s.bf16(name, as<unsigned short>(x)); }
__device__ void keep(Sample& s, const char* name, __nv_bfloat162 x) { s.bf16(name, as<unsigned>(x)); }
#define KEEP(call) keep(s, #call, call)

__device__ void parts_of_words(Sample& s) {
  const unsigned a = s.integer(32), b = s.number % 4 ? s.integer(32) : a ^ (s.next() & 0xff0000), c = s.integer(32);
  bool high = false, low = false;
  KEEP(__vabs2(a)); KEEP(__vabs4(a)); KEEP(__vabsdiffs2(a, b)); KEEP(__vabsdiffs4(a, b)); KEEP(__vabsdiffu2(a, b));
  KEEP(__vabsdiffu4(a, b)); KEEP(__vabsss2(a)); KEEP(__vabsss4(a)); KEEP(__vadd2(a, b)); KEEP(__vadd4(a, b));
  KEEP(__vaddss2(a, b)); KEEP(__vaddss4(a, b)); KEEP(__vaddus2(a, b)); KEEP(__vaddus4(a, b)); KEEP(__vavgs2(a, b));
  KEEP(__vavgs4(a, b)); KEEP(__vavgu2(a, b)); KEEP(__vavgu4(a, b)); KEEP(__vhaddu2(a, b)); KEEP(__vhaddu4(a, b));
  KEEP(__vmaxs2(a, b)); KEEP(__vmaxs4(a, b)); KEEP(__vmaxu2(a, b)); KEEP(__vmaxu4(a, b)); KEEP(__vmins2(a, b));
  KEEP(__vmins4(a, b)); KEEP(__vminu2(a, b)); KEEP(__vminu4(a, b)); KEEP(__vneg2(a)); KEEP(__vneg4(a));
  KEEP(__vnegss2(a)); KEEP(__vnegss4(a)); KEEP(__vsub2(a, b)); KEEP(__vsub4(a, b)); KEEP(__vsubss2(a, b));
  KEEP(__vsubss4(a, b)); KEEP(__vsubus2(a, b)); KEEP(__vsubus4(a, b)); KEEP(__vcmpeq2(a, b)); KEEP(__vcmpeq4(a, b));
  KEEP(__vcmpges2(a, b)); KEEP(__vcmpges4(a, b)); KEEP(__vcmpgeu2(a, b)); KEEP(__vcmpgeu4(a, b));
  KEEP(__vcmpgts2(a, b)); KEEP(__vcmpgts4(a, b)); KEEP(__vcmpgtu2(a, b)); KEEP(__vcmpgtu4(a, b));
  KEEP(__vcmples2(a, b)); KEEP(__vcmples4(a, b)); KEEP(__vcmpleu2(a, b)); KEEP(__vcmpleu4(a, b));
  KEEP(__vcmplts2(a, b)); KEEP(__vcmplts4(a, b)); KEEP(__vcmpltu2(a, b)); KEEP(__vcmpltu4(a, b)); KEEP(__vcmpne2(a, b));
  KEEP(__vcmpne4(a, b)); KEEP(__vseteq2(a, b)); KEEP(__vseteq4(a, b)); KEEP(__vsetges2(a, b)); KEEP(__vsetges4(a, b));
  KEEP(__vsetgeu2(a, b)); KEEP(__vsetgeu4(a, b)); KEEP(__vsetgts2(a, b)); KEEP(__vsetgts4(a, b));
  KEEP(__vsetgtu2(a, b)); KEEP(__vsetgtu4(a, b)); KEEP(__vsetles2(a, b)); KEEP(__vsetles4(a, b));
  KEEP(__vsetleu2(a, b)); KEEP(__vsetleu4(a, b)); KEEP(__vsetlts2(a, b)); KEEP(__vsetlts4(a, b));
  KEEP(__vsetltu2(a, b)); KEEP(__vsetltu4(a, b)); KEEP(__vsetne2(a, b)); KEEP(__vsetne4(a, b)); KEEP(__vsads2(a, b));
  KEEP(__vsads4(a, b)); KEEP(__vsadu2(a, b)); KEEP(__vsadu4(a, b)); KEEP(__viaddmax_s16x2(a, b, c));
  KEEP(__viaddmax_s16x2_relu(a, b, c)); KEEP(__viaddmax_s32(a, b, c)); KEEP(__viaddmax_s32_relu(a, b, c));
  KEEP(__viaddmax_u16x2(a, b, c)); KEEP(__viaddmax_u32(a, b, c)); KEEP(__viaddmin_s16x2(a, b, c));
  KEEP(__viaddmin_s16x2_relu(a, b, c)); KEEP(__viaddmin_s32(a, b, c)); KEEP(__viaddmin_s32_relu(a, b, c));
  KEEP(__viaddmin_u16x2(a, b, c)); KEEP(__viaddmin_u32(a, b, c));
  KEEP(__vibmax_s16x2(a, b, &high, &low)); KEEP(high + 2 * low); KEEP(__vibmax_s32(a, b, &high)); KEEP(high + 2 * low);
  KEEP(__vibmax_u16x2(a, b, &high, &low)); KEEP(high + 2 * low); KEEP(__vibmax_u32(a, b, &high)); KEEP(high + 2 * low);
  KEEP(__vibmin_s16x2(a, b, &high, &low)); KEEP(high + 2 * low); KEEP(__vibmin_s32(a, b, &high)); KEEP(high + 2 * low);
  KEEP(__vibmin_u16x2(a, b, &high, &low)); KEEP(high + 2 * low); KEEP(__vibmin_u32(a, b, &high)); KEEP(high + 2 * low);
  KEEP(__vimax3_s16x2(a, b, c)); KEEP(__vimax3_s16x2_relu(a, b, c)); KEEP(__vimax3_s32(a, b, c));
  KEEP(__vimax3_s32_relu(a, b, c)); KEEP(__vimax3_u16x2(a, b, c)); KEEP(__vimax3_u32(a, b, c));
  KEEP(__vimax_s16x2_relu(a, b)); KEEP(__vimax_s32_relu(a, b)); KEEP(__vimin3_s16x2(a, b, c));
  KEEP(__vimin3_s16x2_relu(a, b, c)); KEEP(__vimin3_s32(a, b, c)); KEEP(__vimin3_s32_relu(a, b, c));
  KEEP(__vimin3_u16x2(a, b, c)); KEEP(__vimin3_u32(a, b, c)); KEEP(__vimin_s16x2_relu(a, b));
  KEEP(__vimin_s32_relu(a, b)); KEEP(__dp2a_lo(a, b, c)); KEEP(__dp2a_lo(int(a), int(b), int(c)));
  KEEP(__dp2a_lo(as<short2>(a), as<char4>(b), int(c))); KEEP(__dp2a_lo(as<ushort2>(a), as<uchar4>(b), c));
  KEEP(__dp2a_hi(a, b, c)); KEEP(__dp2a_hi(int(a), int(b), int(c)));
  KEEP(__dp2a_hi(as<short2>(a), as<char4>(b), int(c))); KEEP(__dp2a_hi(as<ushort2>(a), as<uchar4>(b), c));
}

// The CUDA functions for pairs need a later GPU, so there the functions for one float stand in for them.
#if defined(__HIP__)
#define PAIR(pair, one) keep(s, #pair, pair.y)
#else
#define PAIR(pair, one) keep(s, #pair, one)
#endif

// A quarter of the addends all but cancel the product.
__device__ void floats(Sample& s) {
  const float a = as<float>(s.real(32, 23)), b = as<float>(s.real(32, 23)), c = s.number % 4 ? as<float>(s.real(32, 23)) : as<float>(as<unsigned>(-a * b) ^ s.number / 4 % 2);
  const float2 x = make_float2(c, a), y = make_float2(a, b), z = make_float2(b, c);
  KEEP(__fadd_rd(a, b)); KEEP(__fadd_ru(a, b)); KEEP(__fadd_rz(a, b)); KEEP(__fdiv_rd(a, b)); KEEP(__fdiv_ru(a, b));
  KEEP(__fdiv_rz(a, b)); KEEP(__fmaf_rd(a, b, c)); KEEP(__fmaf_ru(a, b, c)); KEEP(__fmaf_rz(a, b, c));
  KEEP(__fmul_rd(a, b)); KEEP(__fmul_ru(a, b)); KEEP(__fmul_rz(a, b)); KEEP(__frcp_rd(a)); KEEP(__frcp_ru(a));
  KEEP(__frcp_rz(a)); KEEP(__fsqrt_rd(a)); KEEP(__fsqrt_ru(a)); KEEP(__fsqrt_rz(a)); KEEP(__fsub_rd(a, b));
  KEEP(__fsub_ru(a, b)); KEEP(__fsub_rz(a, b)); KEEP(__fmaf_ieee_rd(a, b, c)); KEEP(__fmaf_ieee_rn(a, b, c));
  KEEP(__fmaf_ieee_ru(a, b, c)); KEEP(__fmaf_ieee_rz(a, b, c)); KEEP(__fsqrt_rn(a)); KEEP(__frsqrt_rn(a));
  KEEP(__fadd_rn(__fmul_rn(a, b), c)); KEEP(__fsub_rn(c, a * b)); PAIR(__fadd2_rd(x, y), __fadd_rd(a, b));
  PAIR(__fadd2_rn(x, y), __fadd_rn(a, b)); PAIR(__fadd2_ru(x, y), __fadd_ru(a, b));
  PAIR(__fadd2_rz(x, y), __fadd_rz(a, b)); PAIR(__ffma2_rd(x, y, z), __fmaf_rd(a, b, c));
  PAIR(__ffma2_rn(x, y, z), __fmaf_rn(a, b, c)); PAIR(__ffma2_ru(x, y, z), __fmaf_ru(a, b, c));
  PAIR(__ffma2_rz(x, y, z), __fmaf_rz(a, b, c)); PAIR(__fmul2_rd(x, y), __fmul_rd(a, b));
  PAIR(__fmul2_rn(x, y), __fmul_rn(a, b)); PAIR(__fmul2_ru(x, y), __fmul_ru(a, b));
  PAIR(__fmul2_rz(x, y), __fmul_rz(a, b));
}

__device__ void doubles(Sample& s) {
  const double a = as<double>(s.real(64, 52)), b = as<double>(s.real(64, 52)), c = s.number % 4 ? as<double>(s.real(64, 52)) : as<double>(as<u64>(-a * b) ^ s.number / 4 % 2);
  KEEP(__dadd_rd(a, b)); KEEP(__dadd_ru(a, b)); KEEP(__dadd_rz(a, b)); KEEP(__ddiv_rd(a, b)); KEEP(__ddiv_ru(a, b));
  KEEP(__ddiv_rz(a, b)); KEEP(__dmul_rd(a, b)); KEEP(__dmul_ru(a, b)); KEEP(__dmul_rz(a, b)); KEEP(__drcp_rd(a));
  KEEP(__drcp_ru(a)); KEEP(__drcp_rz(a)); KEEP(__dsqrt_rd(a)); KEEP(__dsqrt_ru(a)); KEEP(__dsqrt_rz(a));
  KEEP(__dsub_rd(a, b)); KEEP(__dsub_ru(a, b)); KEEP(__dsub_rz(a, b)); KEEP(__fma_rd(a, b, c)); KEEP(__fma_ru(a, b, c));
  KEEP(__fma_rz(a, b, c)); KEEP(__dadd_rn(__dmul_rn(a, b), c)); KEEP(__dsub_rn(c, a * b));
}

__device__ void conversions(Sample& s) {
  const u64 i = s.number % 4 ? s.integer(64) : (0x101ull << s.next() % 55) + s.number % 3 - 1;
  const float f = as<float>(s.real(32, 23));
  const double d = as<double>(s.real(64, 52));
  const __half h = as<__half>(s.real(16, 10));
  const __nv_bfloat16 b = as<__nv_bfloat16>(s.real(16, 7));
  KEEP(__float2bfloat16_rd(f)); KEEP(__float2bfloat16_ru(f)); KEEP(__float2bfloat16_rz(f)); KEEP(__int2bfloat16_rd(i));
  KEEP(__int2bfloat16_ru(i)); KEEP(__int2bfloat16_rz(i)); KEEP(__ll2bfloat16_rd(i)); KEEP(__ll2bfloat16_ru(i));
  KEEP(__ll2bfloat16_rz(i)); KEEP(__short2bfloat16_rd(i)); KEEP(__short2bfloat16_ru(i)); KEEP(__short2bfloat16_rz(i));
  KEEP(__uint2bfloat16_rd(i)); KEEP(__uint2bfloat16_ru(i)); KEEP(__uint2bfloat16_rz(i)); KEEP(__ull2bfloat16_rd(i));
  KEEP(__ull2bfloat16_ru(i)); KEEP(__ull2bfloat16_rz(i)); KEEP(__ushort2bfloat16_rd(i)); KEEP(__ushort2bfloat16_ru(i));
  KEEP(__ushort2bfloat16_rz(i)); KEEP(__ll2bfloat16_rn(i)); KEEP(__short2bfloat16_rn(i)); KEEP(__uint2bfloat16_rn(i));
  KEEP(__ull2bfloat16_rn(i)); KEEP(__ushort2bfloat16_rn(i)); KEEP(__bfloat162char_rz(b)); KEEP(__bfloat162int_rd(b));
  KEEP(__bfloat162int_rn(b)); KEEP(__bfloat162int_ru(b)); KEEP(__bfloat162int_rz(b)); KEEP(__bfloat162ll_rd(b));
  KEEP(__bfloat162ll_rn(b)); KEEP(__bfloat162ll_ru(b)); KEEP(__bfloat162ll_rz(b)); KEEP(__bfloat162short_rd(b));
  KEEP(__bfloat162short_rn(b)); KEEP(__bfloat162short_ru(b)); KEEP(__bfloat162short_rz(b));
  KEEP(__bfloat162uchar_rz(b)); KEEP(__bfloat162uint_rd(b)); KEEP(__bfloat162uint_rn(b)); KEEP(__bfloat162uint_ru(b));
  KEEP(__bfloat162uint_rz(b)); KEEP(__bfloat162ull_rd(b)); KEEP(__bfloat162ull_rn(b)); KEEP(__bfloat162ull_ru(b));
  KEEP(__bfloat162ull_rz(b)); KEEP(__bfloat162ushort_rd(b)); KEEP(__bfloat162ushort_rn(b));
  KEEP(__bfloat162ushort_ru(b)); KEEP(__bfloat162ushort_rz(b)); KEEP(__half2char_rz(h)); KEEP(__half2uchar_rz(h));
  KEEP(__double2half(d)); KEEP(__double2half(__half2float(h) * (1 + 0x1p-11 + d * 0x1p-60)));
}

__device__ bool is_tanh(float result, float x) { return x != x ? result != result : fabsf(result - tanhf(x)) < 0.01f; }

template <class T, class Pair, int FRACTION> __device__ void either_format(Sample& s) {
  const T a = as<T>(s.real(16, FRACTION)), b = as<T>(s.real(16, FRACTION)), c = as<T>(s.real(16, FRACTION));
  const Pair x(a, b), y(b, s.number % 4 ? c : b), z(c, a);
  KEEP(__heq2_mask(x, y)); KEEP(__hequ2_mask(x, y)); KEEP(__hge2_mask(x, y)); KEEP(__hgeu2_mask(x, y));
  KEEP(__hgt2_mask(x, y)); KEEP(__hgtu2_mask(x, y)); KEEP(__hle2_mask(x, y)); KEEP(__hleu2_mask(x, y));
  KEEP(__hlt2_mask(x, y)); KEEP(__hltu2_mask(x, y)); KEEP(__hne2_mask(x, y)); KEEP(__hneu2_mask(x, y));
  KEEP(__hmax2_nan(x, y)); KEEP(__hmin2_nan(x, y)); KEEP(__hfma_relu(a, b, c)); KEEP(__hfma2_relu(x, y, z));
  KEEP(__hcmadd(x, y, z)); KEEP(is_tanh(htanh(a), a)); KEEP(is_tanh(htanh_approx(a), a)); KEEP(is_tanh(h2tanh(x).y, b));
  KEEP(is_tanh(h2tanh_approx(x).y, b));
}

__device__ void bfloat16_only(Sample& s) {
  const __nv_bfloat16 a = as<__nv_bfloat16>(s.real(16, 7)), b = as<__nv_bfloat16>(s.real(16, 7)), c = as<__nv_bfloat16>(s.real(16, 7));
  const __nv_bfloat162 x(a, b), y(b, s.number % 4 ? c : b), z(c, a);
  KEEP(__hadd2_sat(x, y)); KEEP(__hadd_sat(a, b)); KEEP(__hequ2(x, y)); KEEP(__hfma2_sat(x, y, z));
  KEEP(__hfma_sat(a, b, c)); KEEP(__hgeu2(x, y)); KEEP(__hgtu2(x, y)); KEEP(__hleu2(x, y)); KEEP(__hltu2(x, y));
  KEEP(__hmax_nan(a, b)); KEEP(__hmin_nan(a, b)); KEEP(__hmul2_sat(x, y)); KEEP(__hmul_sat(a, b)); KEEP(__hneu2(x, y));
  KEEP(__hsub2_sat(x, y)); KEEP(__hsub_sat(a, b));
}

__global__ void evaluate(Table* table) {
  const int number = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  Sample s = {table, number, 0, number * 0x1234567ull};
  parts_of_words(s);
  floats(s);
  doubles(s);
  conversions(s);
  either_format<__half, __half2, 10>(s);
  either_format<__nv_bfloat16, __nv_bfloat162, 7>(s);
  bfloat16_only(s);
}

// Prints a digest of each row, or with any argument every value.
int main(int count, char**) {
  Table* table;
  cudaMallocManaged(&table, sizeof(Table));
  cudaMemset(table, 0, sizeof(Table));
  evaluate<<<SAMPLES / 128, dim3(16, 8)>>>(table);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  for (int row = 0; table->names[row][0]; ++row) {
    u64 digest = 0;
    printf("%s", table->names[row]);
    for (u64 value : table->values[row]) {
      digest = (digest ^ digest >> 29 ^ value) * 0x100000001b3;
      if (count > 1) printf(" %llx", value);
    }
    printf(" %016llx\n", digest);
  }
}
