// Every exact entry of the PTX translator's table, and the forms that a statement can take.
// Shows: ptx-twin inline-ptx ptx ptx-carry ptx-comparisons ptx-bit-fields ptx-bytes ptx-floats ptx-conversions
// Shows: ptx-rounding ptx-bfloat16 ptx-memory
#include <cstdio>
#include <initializer_list>

typedef unsigned long long u64;
constexpr int SAMPLES = 2048, MOST = 700;
struct Table {
  char names[MOST][48];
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

// By constraint: h, r, l, f and d. e is a half, and p a pair of them.
#define OPERANDS \
  unsigned short h, ha = s.integer(16), hb = s.integer(16), hc = s.integer(16), ea = s.real(16, 10), eb = s.real(16, 10), ec = s.real(16, 10); \
  unsigned r, ra = s.integer(32), rb = s.integer(32), rc = s.integer(32), rd = s.integer(32), pa = ea << 16 | eb, pb = eb << 16 | ec, pc = ec << 16 | ea; \
  u64 l, la = s.integer(64), lb = s.integer(64), lc = s.integer(64); \
  float f, fa = __uint_as_float(s.real(32, 23)), fb = __uint_as_float(s.real(32, 23)), fc = __uint_as_float(s.real(32, 23)); \
  double d, da = __longlong_as_double(s.real(64, 52)), db = __longlong_as_double(s.real(64, 52)), dc = __longlong_as_double(s.real(64, 52))

#define ADD_CC(c, a, b) asm volatile("add.cc.u64 %0, %1, %2;" : "=l"(c) : "l"(a), "l"(b) : "memory")
#define ADDC_CC(c, a, b) \
  asm volatile("addc.cc.u64 %0, %1, %2;" : "=l"(c) : "l"(a), "l"(b))
#define ADDC(c, a, b) { asm volatile("addc.u64 %0, %1, %2;" : "=l"(c) : "l"(a), "l"(b)); }
__device__ __forceinline__ unsigned subtract_low(unsigned a, unsigned b) { asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
__device__ __forceinline__ unsigned subtract_high(unsigned a, unsigned b) { asm volatile("subc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
__device__ uint4 scratch[SAMPLES];

__device__ void integers(Sample& s) {
  OPERANDS;
  asm("add.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("add.s16", h);
  asm("sub.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("sub.s16", h);
  asm("mul.lo.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("mul.lo.s16", h);
  asm("mul.hi.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("mul.hi.s16", h);
  asm("mad.lo.s16 %0, %1, %2, %3;" : "=h"(h) : "h"(ha), "h"(hb), "h"(hc)); s.bits("mad.lo.s16", h);
  asm("mad.hi.s16 %0, %1, %2, %3;" : "=h"(h) : "h"(ha), "h"(hb), "h"(hc)); s.bits("mad.hi.s16", h);
  asm("sad.s16 %0, %1, %2, %3;" : "=h"(h) : "h"(ha), "h"(hb), "h"(hc)); s.bits("sad.s16", h);
  asm("div.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("div.s16", h);
  asm("rem.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("rem.s16", h);
  asm("min.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("min.s16", h);
  asm("max.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("max.s16", h);
  asm("shr.s16 %0, %1, %2;" : "=h"(h) : "h"(ha), "r"(rb)); s.bits("shr.s16", h);
  asm("add.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("add.u32", r);
  asm("sub.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("sub.u32", r);
  asm("mul.lo.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("mul.lo.u32", r);
  asm("mul.hi.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("mul.hi.u32", r);
  asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("mad.lo.u32", r);
  asm("mad.hi.u32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("mad.hi.u32", r);
  asm("sad.u32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("sad.u32", r);
  asm("div.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("div.u32", r);
  asm("rem.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("rem.u32", r);
  asm("min.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("min.u32", r);
  asm("max.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("max.u32", r);
  asm("shr.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("shr.u32", r);
  asm("add.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("add.s32", r);
  asm("sub.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("sub.s32", r);
  asm("mul.lo.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("mul.lo.s32", r);
  asm("mul.hi.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("mul.hi.s32", r);
  asm("mad.lo.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("mad.lo.s32", r);
  asm("mad.hi.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("mad.hi.s32", r);
  asm("sad.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("sad.s32", r);
  asm("div.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("div.s32", r);
  asm("rem.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("rem.s32", r);
  asm("min.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("min.s32", r);
  asm("max.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("max.s32", r);
  asm("shr.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("shr.s32", r);
  asm("add.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("add.u64", l);
  asm("sub.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("sub.u64", l);
  asm("mul.lo.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("mul.lo.u64", l);
  asm("mul.hi.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("mul.hi.u64", l);
  asm("mad.lo.u64 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "l"(lb), "l"(lc)); s.bits("mad.lo.u64", l);
  asm("mad.hi.u64 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "l"(lb), "l"(lc)); s.bits("mad.hi.u64", l);
  asm("sad.u64 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "l"(lb), "l"(lc)); s.bits("sad.u64", l);
  asm("div.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("div.u64", l);
  asm("rem.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("rem.u64", l);
  asm("min.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("min.u64", l);
  asm("max.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("max.u64", l);
  asm("shr.u64 %0, %1, %2;" : "=l"(l) : "l"(la), "r"(rb)); s.bits("shr.u64", l);
  asm("add.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("add.s64", l);
  asm("sub.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("sub.s64", l);
  asm("mul.lo.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("mul.lo.s64", l);
  asm("mul.hi.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("mul.hi.s64", l);
  asm("mad.lo.s64 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "l"(lb), "l"(lc)); s.bits("mad.lo.s64", l);
  asm("mad.hi.s64 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "l"(lb), "l"(lc)); s.bits("mad.hi.s64", l);
  asm("sad.s64 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "l"(lb), "l"(lc)); s.bits("sad.s64", l);
  asm("div.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("div.s64", l);
  asm("rem.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("rem.s64", l);
  asm("min.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("min.s64", l);
  asm("max.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("max.s64", l);
  asm("shr.s64 %0, %1, %2;" : "=l"(l) : "l"(la), "r"(rb)); s.bits("shr.s64", l);
  asm("mul.wide.u16 %0, %1, %2;" : "=r"(r) : "h"(ha), "h"(hb)); s.bits("mul.wide.u16", r);
  asm("mad.wide.u16 %0, %1, %2, %3;" : "=r"(r) : "h"(ha), "h"(hb), "r"(rc)); s.bits("mad.wide.u16", r);
  asm("mul.wide.s16 %0, %1, %2;" : "=r"(r) : "h"(ha), "h"(hb)); s.bits("mul.wide.s16", r);
  asm("mad.wide.s16 %0, %1, %2, %3;" : "=r"(r) : "h"(ha), "h"(hb), "r"(rc)); s.bits("mad.wide.s16", r);
  asm("mul.wide.u32 %0, %1, %2;" : "=l"(l) : "r"(ra), "r"(rb)); s.bits("mul.wide.u32", l);
  asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(l) : "r"(ra), "r"(rb), "l"(lc)); s.bits("mad.wide.u32", l);
  asm("mul.wide.s32 %0, %1, %2;" : "=l"(l) : "r"(ra), "r"(rb)); s.bits("mul.wide.s32", l);
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(l) : "r"(ra), "r"(rb), "l"(lc)); s.bits("mad.wide.s32", l);
  asm("abs.s16 %0, %1;" : "=h"(h) : "h"(ha)); s.bits("abs.s16", h);
  asm("neg.s16 %0, %1;" : "=h"(h) : "h"(ha)); s.bits("neg.s16", h);
  asm("abs.s32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("abs.s32", r);
  asm("neg.s32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("neg.s32", r);
  asm("abs.s64 %0, %1;" : "=l"(l) : "l"(la)); s.bits("abs.s64", l);
  asm("neg.s64 %0, %1;" : "=l"(l) : "l"(la)); s.bits("neg.s64", l);
  asm("add.sat.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("add.sat.s32", r);
  asm("sub.sat.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("sub.sat.s32", r);
  asm("mul24.lo.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("mul24.lo.u32", r);
  asm("mul24.hi.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("mul24.hi.u32", r);
  asm("mad24.hi.u32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("mad24.hi.u32", r);
  asm("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("dp4a.u32.u32", r);
  asm("dp2a.lo.u32.u32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("dp2a.lo.u32.u32", r);
  asm("dp2a.hi.u32.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("dp2a.hi.u32.s32", r);
  asm("szext.wrap.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("szext.wrap.u32", r);
  asm("szext.clamp.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("szext.clamp.u32", r);
  asm("mul24.lo.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("mul24.lo.s32", r);
  asm("mul24.hi.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("mul24.hi.s32", r);
  asm("mad24.hi.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("mad24.hi.s32", r);
  asm("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("dp4a.s32.s32", r);
  asm("dp4a.u32.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("dp4a.u32.s32", r);
  asm("dp2a.lo.s32.u32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("dp2a.lo.s32.u32", r);
  asm("dp2a.hi.s32.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("dp2a.hi.s32.s32", r);
  asm("szext.wrap.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("szext.wrap.s32", r);
  asm("szext.clamp.s32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("szext.clamp.s32", r);
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("vabsdiff4.u32.u32.u32.add", r);
}

__device__ void bit_operations(Sample& s) {
  OPERANDS;
  asm("mov.b16 %0, %1;" : "=h"(h) : "h"(ha)); s.bits("mov.b16", h);
  asm("and.b16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("and.b16", h);
  asm("or.b16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("or.b16", h);
  asm("xor.b16 %0, %1, %2;" : "=h"(h) : "h"(ha), "h"(hb)); s.bits("xor.b16", h);
  asm("not.b16 %0, %1;" : "=h"(h) : "h"(ha)); s.bits("not.b16", h);
  asm("cnot.b16 %0, %1;" : "=h"(h) : "h"(ha)); s.bits("cnot.b16", h);
  asm("shl.b16 %0, %1, %2;" : "=h"(h) : "h"(ha), "r"(rb)); s.bits("shl.b16", h);
  asm("shr.b16 %0, %1, %2;" : "=h"(h) : "h"(ha), "r"(rb)); s.bits("shr.b16", h);
  asm("mov.b32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("mov.b32", r);
  asm("and.b32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("and.b32", r);
  asm("or.b32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("or.b32", r);
  asm("xor.b32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("xor.b32", r);
  asm("not.b32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("not.b32", r);
  asm("cnot.b32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("cnot.b32", r);
  asm("shl.b32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("shl.b32", r);
  asm("shr.b32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("shr.b32", r);
  asm("mov.b64 %0, %1;" : "=l"(l) : "l"(la)); s.bits("mov.b64", l);
  asm("and.b64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("and.b64", l);
  asm("or.b64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("or.b64", l);
  asm("xor.b64 %0, %1, %2;" : "=l"(l) : "l"(la), "l"(lb)); s.bits("xor.b64", l);
  asm("not.b64 %0, %1;" : "=l"(l) : "l"(la)); s.bits("not.b64", l);
  asm("cnot.b64 %0, %1;" : "=l"(l) : "l"(la)); s.bits("cnot.b64", l);
  asm("shl.b64 %0, %1, %2;" : "=l"(l) : "l"(la), "r"(rb)); s.bits("shl.b64", l);
  asm("shr.b64 %0, %1, %2;" : "=l"(l) : "l"(la), "r"(rb)); s.bits("shr.b64", l);
  asm("popc.b32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("popc.b32", r);
  asm("clz.b32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("clz.b32", r);
  asm("brev.b32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("brev.b32", r);
  asm("bfi.b32 %0, %1, %2, %3, %4;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc), "r"(rd)); s.bits("bfi.b32", r);
  asm("popc.b64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("popc.b64", r);
  asm("clz.b64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("clz.b64", r);
  asm("brev.b64 %0, %1;" : "=l"(l) : "l"(la)); s.bits("brev.b64", l);
  asm("bfi.b64 %0, %1, %2, %3, %4;" : "=l"(l) : "l"(la), "l"(lb), "r"(rc), "r"(rd)); s.bits("bfi.b64", l);
  asm("bfind.u32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("bfind.u32", r);
  asm("bfind.shiftamt.u32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("bfind.shiftamt.u32", r);
  asm("bfe.u32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("bfe.u32", r);
  asm("bfind.s32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("bfind.s32", r);
  asm("bfind.shiftamt.s32 %0, %1;" : "=r"(r) : "r"(ra)); s.bits("bfind.shiftamt.s32", r);
  asm("bfe.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("bfe.s32", r);
  asm("bfind.u64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("bfind.u64", r);
  asm("bfind.shiftamt.u64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("bfind.shiftamt.u64", r);
  asm("bfe.u64 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "r"(rb), "r"(rc)); s.bits("bfe.u64", l);
  asm("bfind.s64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("bfind.s64", r);
  asm("bfind.shiftamt.s64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("bfind.shiftamt.s64", r);
  asm("bfe.s64 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "r"(rb), "r"(rc)); s.bits("bfe.s64", l);
  asm("shf.l.wrap.b32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("shf.l.wrap.b32", r);
  asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("shf.r.wrap.b32", r);
  asm("shf.l.clamp.b32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("shf.l.clamp.b32", r);
  asm("shf.r.clamp.b32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("shf.r.clamp.b32", r);
  asm("bmsk.wrap.b32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("bmsk.wrap.b32", r);
  asm("bmsk.clamp.b32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("bmsk.clamp.b32", r);
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("prmt.b32", r);
  asm("prmt.b32.f4e %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("prmt.b32.f4e", r);
  asm("prmt.b32.b4e %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("prmt.b32.b4e", r);
  asm("prmt.b32.rc8 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("prmt.b32.rc8", r);
  asm("prmt.b32.ecl %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("prmt.b32.ecl", r);
  asm("prmt.b32.ecr %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("prmt.b32.ecr", r);
  asm("prmt.b32.rc16 %0, %1, %2, %3;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("prmt.b32.rc16", r);
}

__device__ void comparisons(Sample& s) {
  OPERANDS;
  asm("set.eq.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.eq.u32.f32", r);
  asm("set.ne.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.ne.u32.f32", r);
  asm("set.lt.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.lt.u32.f32", r);
  asm("set.le.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.le.u32.f32", r);
  asm("set.gt.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.gt.u32.f32", r);
  asm("set.ge.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.ge.u32.f32", r);
  asm("set.equ.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.equ.u32.f32", r);
  asm("set.neu.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.neu.u32.f32", r);
  asm("set.ltu.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.ltu.u32.f32", r);
  asm("set.leu.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.leu.u32.f32", r);
  asm("set.gtu.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.gtu.u32.f32", r);
  asm("set.geu.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.geu.u32.f32", r);
  asm("set.num.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.num.u32.f32", r);
  asm("set.nan.u32.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bits("set.nan.u32.f32", r);
  asm("set.lo.s32.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("set.lo.s32.u32", r);
  asm("set.ls.s32.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("set.ls.s32.u32", r);
  asm("set.hi.s32.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("set.hi.s32.u32", r);
  asm("set.hs.s32.u32 %0, %1, %2;" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("set.hs.s32.u32", r);
  asm("{ .reg .pred p; setp.lt.u32 p, %3, %4; set.lt.and.u32.u64 %0, %1, %2, p; }" : "=r"(r) : "l"(la), "l"(lb), "r"(ra), "r"(rb)); s.bits("set.lt.and.u32.u64", r);
  asm("{ .reg .pred p; setp.lt.u32 p, %3, %4; setp.lt.and.f32 p, %1, %2, p; selp.u32 %0, 1, 0, p; }" : "=r"(r) : "f"(fa), "f"(fb), "r"(ra), "r"(rb)); s.bits("setp.lt.and.f32", r);
  asm("{ .reg .pred p; setp.lt.u32 p, %3, %4; set.ge.or.u32.u64 %0, %1, %2, p; }" : "=r"(r) : "l"(la), "l"(lb), "r"(ra), "r"(rb)); s.bits("set.ge.or.u32.u64", r);
  asm("{ .reg .pred p; setp.lt.u32 p, %3, %4; setp.ge.or.f32 p, %1, %2, p; selp.u32 %0, 1, 0, p; }" : "=r"(r) : "f"(fa), "f"(fb), "r"(ra), "r"(rb)); s.bits("setp.ge.or.f32", r);
  asm("{ .reg .pred p; setp.lt.u32 p, %3, %4; set.eq.xor.u32.u64 %0, %1, %2, p; }" : "=r"(r) : "l"(la), "l"(lb), "r"(ra), "r"(rb)); s.bits("set.eq.xor.u32.u64", r);
  asm("{ .reg .pred p; setp.lt.u32 p, %3, %4; setp.eq.xor.f32 p, %1, %2, p; selp.u32 %0, 1, 0, p; }" : "=r"(r) : "f"(fa), "f"(fb), "r"(ra), "r"(rb)); s.bits("setp.eq.xor.f32", r);
  asm("slct.s64.s32 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "l"(lb), "r"(rc)); s.bits("slct.s64.s32", l);
  asm("slct.s64.f32 %0, %1, %2, %3;" : "=l"(l) : "l"(la), "l"(lb), "f"(fc)); s.bits("slct.s64.f32", l);
}

__device__ void floats(Sample& s) {
  OPERANDS;
  asm("add.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("add.f32", f);
  asm("sub.rn.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("sub.rn.f32", f);
  asm("mul.rn.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("mul.rn.f32", f);
  asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(f) : "f"(fa), "f"(fb), "f"(fc)); s.f32("fma.rn.f32", f);
  asm("mad.rn.f32 %0, %1, %2, %3;" : "=f"(f) : "f"(fa), "f"(fb), "f"(fc)); s.f32("mad.rn.f32", f);
  asm("div.rn.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("div.rn.f32", f);
  asm("rcp.rn.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("rcp.rn.f32", f);
  asm("sqrt.rn.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("sqrt.rn.f32", f);
  asm("add.rm.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("add.rm.f32", f);
  asm("sub.rp.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("sub.rp.f32", f);
  asm("mul.rz.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("mul.rz.f32", f);
  asm("div.rp.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("div.rp.f32", f);
  asm("fma.rm.f32 %0, %1, %2, %3;" : "=f"(f) : "f"(fa), "f"(fb), "f"(fc)); s.f32("fma.rm.f32", f);
  asm("rcp.rz.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("rcp.rz.f32", f);
  asm("sqrt.rp.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("sqrt.rp.f32", f);
  asm("abs.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("abs.f32", f);
  asm("neg.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("neg.f32", f);
  asm("copysign.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("copysign.f32", f);
  asm("min.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("min.f32", f);
  asm("max.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("max.f32", f);
  asm("add.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("add.f64", d);
  asm("sub.rn.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("sub.rn.f64", d);
  asm("mul.rn.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("mul.rn.f64", d);
  asm("fma.rn.f64 %0, %1, %2, %3;" : "=d"(d) : "d"(da), "d"(db), "d"(dc)); s.f64("fma.rn.f64", d);
  asm("mad.rn.f64 %0, %1, %2, %3;" : "=d"(d) : "d"(da), "d"(db), "d"(dc)); s.f64("mad.rn.f64", d);
  asm("div.rn.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("div.rn.f64", d);
  asm("rcp.rn.f64 %0, %1;" : "=d"(d) : "d"(da)); s.f64("rcp.rn.f64", d);
  asm("sqrt.rn.f64 %0, %1;" : "=d"(d) : "d"(da)); s.f64("sqrt.rn.f64", d);
  asm("add.rm.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("add.rm.f64", d);
  asm("sub.rp.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("sub.rp.f64", d);
  asm("mul.rz.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("mul.rz.f64", d);
  asm("div.rp.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("div.rp.f64", d);
  asm("fma.rm.f64 %0, %1, %2, %3;" : "=d"(d) : "d"(da), "d"(db), "d"(dc)); s.f64("fma.rm.f64", d);
  asm("rcp.rz.f64 %0, %1;" : "=d"(d) : "d"(da)); s.f64("rcp.rz.f64", d);
  asm("sqrt.rp.f64 %0, %1;" : "=d"(d) : "d"(da)); s.f64("sqrt.rp.f64", d);
  asm("abs.f64 %0, %1;" : "=d"(d) : "d"(da)); s.f64("abs.f64", d);
  asm("neg.f64 %0, %1;" : "=d"(d) : "d"(da)); s.f64("neg.f64", d);
  asm("copysign.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("copysign.f64", d);
  asm("min.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("min.f64", d);
  asm("max.f64 %0, %1, %2;" : "=d"(d) : "d"(da), "d"(db)); s.f64("max.f64", d);
  asm("add.ftz.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("add.ftz.f32", f);
  asm("sub.sat.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("sub.sat.f32", f);
  asm("mul.rn.ftz.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("mul.rn.ftz.f32", f);
  asm("fma.rn.ftz.sat.f32 %0, %1, %2, %3;" : "=f"(f) : "f"(fa), "f"(fb), "f"(fc)); s.f32("fma.rn.ftz.sat.f32", f);
  asm("abs.ftz.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("abs.ftz.f32", f);
  asm("neg.ftz.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("neg.ftz.f32", f);
  asm("max.ftz.f32 %0, %1, %2;" : "=f"(f) : "f"(fa), "f"(fb)); s.f32("max.ftz.f32", f);
  asm("cvt.sat.f32.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("cvt.sat.f32.f32", f);
  asm("cvt.ftz.f32.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("cvt.ftz.f32.f32", f);
  asm("add.f16 %0, %1, %2;" : "=h"(h) : "h"(ea), "h"(eb)); s.f16("add.f16", h);
  asm("sub.f16 %0, %1, %2;" : "=h"(h) : "h"(ea), "h"(eb)); s.f16("sub.f16", h);
  asm("mul.f16 %0, %1, %2;" : "=h"(h) : "h"(ea), "h"(eb)); s.f16("mul.f16", h);
  asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(h) : "h"(ea), "h"(eb), "h"(ec)); s.f16("fma.rn.f16", h);
  asm("neg.f16 %0, %1;" : "=h"(h) : "h"(ea)); s.f16("neg.f16", h);
  asm("add.f16x2 %0, %1, %2;" : "=r"(r) : "r"(pa), "r"(pb)); s.f16("add.f16x2", r);
  asm("sub.f16x2 %0, %1, %2;" : "=r"(r) : "r"(pa), "r"(pb)); s.f16("sub.f16x2", r);
  asm("mul.f16x2 %0, %1, %2;" : "=r"(r) : "r"(pa), "r"(pb)); s.f16("mul.f16x2", r);
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(r) : "r"(pa), "r"(pb), "r"(pc)); s.f16("fma.rn.f16x2", r);
  asm("neg.f16x2 %0, %1;" : "=r"(r) : "r"(pa)); s.f16("neg.f16x2", r);
  asm("min.f16x2 %0, %1, %2;" : "=r"(r) : "r"(pa), "r"(pb)); s.f16("min.f16x2", r);
  asm("max.f16x2 %0, %1, %2;" : "=r"(r) : "r"(pa), "r"(pb)); s.f16("max.f16x2", r);
  asm("abs.f16x2 %0, %1;" : "=r"(r) : "r"(pa)); s.f16("abs.f16x2", r);
  for (unsigned* pair : {&pa, &pb, &pc}) *pair = s.real(16, 7), *pair |= s.real(16, 7) << 16;
  asm("add.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(pa), "r"(pb)); s.bf16("add.bf16x2", r);
  asm("sub.rn.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(pa), "r"(pb)); s.bf16("sub.rn.bf16x2", r);
  asm("mul.rn.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(pa), "r"(pb)); s.bf16("mul.rn.bf16x2", r);
  asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(r) : "r"(pa), "r"(pb), "r"(pc)); s.bf16("fma.rn.bf16x2", r);
  asm("fma.rn.bf16 %0, %1, %2, %1;" : "=h"(h) : "h"(ea), "h"(eb)); s.bf16("fma.rn.bf16", h);
}

__device__ void conversions(Sample& s) {
  OPERANDS;
  asm("cvt.u64.u32 %0, %1;" : "=l"(l) : "r"(ra)); s.bits("cvt.u64.u32", l);
  asm("cvt.s64.s32 %0, %1;" : "=l"(l) : "r"(ra)); s.bits("cvt.s64.s32", l);
  asm("cvt.u32.u64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("cvt.u32.u64", r);
  asm("cvt.u32.s8 %0, %1;" : "=r"(r) : "h"(ha)); s.bits("cvt.u32.s8", r);
  asm("cvt.s32.u8 %0, %1;" : "=r"(r) : "h"(ha)); s.bits("cvt.s32.u8", r);
  asm("cvt.s8.u32 %0, %1;" : "=h"(h) : "r"(ra)); s.bits("cvt.s8.u32", h);
  asm("cvt.u16.s64 %0, %1;" : "=h"(h) : "l"(la)); s.bits("cvt.u16.s64", h);
  asm("cvt.sat.u8.s32 %0, %1;" : "=h"(h) : "r"(ra)); s.bits("cvt.sat.u8.s32", h);
  asm("cvt.sat.s8.s32 %0, %1;" : "=h"(h) : "r"(ra)); s.bits("cvt.sat.s8.s32", h);
  asm("cvt.sat.s32.u64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("cvt.sat.s32.u64", r);
  asm("cvt.sat.u32.s64 %0, %1;" : "=r"(r) : "l"(la)); s.bits("cvt.sat.u32.s64", r);
  asm("cvt.sat.u64.s16 %0, %1;" : "=l"(l) : "h"(ha)); s.bits("cvt.sat.u64.s16", l);
  asm("cvt.rni.s32.f32 %0, %1;" : "=r"(r) : "f"(fa)); s.bits("cvt.rni.s32.f32", r);
  asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(r) : "f"(fa)); s.bits("cvt.rzi.u32.f32", r);
  asm("cvt.rmi.s64.f32 %0, %1;" : "=l"(l) : "f"(fa)); s.bits("cvt.rmi.s64.f32", l);
  asm("cvt.rpi.u64.f64 %0, %1;" : "=l"(l) : "d"(da)); s.bits("cvt.rpi.u64.f64", l);
  asm("cvt.rni.s32.f64 %0, %1;" : "=r"(r) : "d"(da)); s.bits("cvt.rni.s32.f64", r);
  asm("cvt.rzi.u32.f64 %0, %1;" : "=r"(r) : "d"(da)); s.bits("cvt.rzi.u32.f64", r);
  asm("cvt.rni.sat.s8.f32 %0, %1;" : "=h"(h) : "f"(fa)); s.bits("cvt.rni.sat.s8.f32", h);
  asm("cvt.rni.sat.u8.f32 %0, %1;" : "=h"(h) : "f"(fa)); s.bits("cvt.rni.sat.u8.f32", h);
  asm("cvt.rzi.s16.f64 %0, %1;" : "=h"(h) : "d"(da)); s.bits("cvt.rzi.s16.f64", h);
  asm("cvt.rni.u8.f64 %0, %1;" : "=h"(h) : "d"(da)); s.bits("cvt.rni.u8.f64", h);
  asm("cvt.rmi.u16.f16 %0, %1;" : "=h"(h) : "h"(ea)); s.bits("cvt.rmi.u16.f16", h);
  asm("cvt.rzi.s64.f16 %0, %1;" : "=l"(l) : "h"(ea)); s.bits("cvt.rzi.s64.f16", l);
  asm("cvt.rni.f32.f32 %0, %1;" : "=f"(f) : "f"(fa)); s.f32("cvt.rni.f32.f32", f);
  asm("cvt.rpi.f64.f64 %0, %1;" : "=d"(d) : "d"(da)); s.f64("cvt.rpi.f64.f64", d);
  asm("cvt.rn.f32.s32 %0, %1;" : "=f"(f) : "r"(ra)); s.f32("cvt.rn.f32.s32", f);
  asm("cvt.rn.f32.u64 %0, %1;" : "=f"(f) : "l"(la)); s.f32("cvt.rn.f32.u64", f);
  asm("cvt.rn.f64.s64 %0, %1;" : "=d"(d) : "l"(la)); s.f64("cvt.rn.f64.s64", d);
  asm("cvt.rn.f16.u32 %0, %1;" : "=h"(h) : "r"(ra)); s.f16("cvt.rn.f16.u32", h);
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(fa)); s.f16("cvt.rn.f16.f32", h);
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(h) : "d"(da)); s.f16("cvt.rn.f16.f64", h);
  asm("cvt.rn.f32.f64 %0, %1;" : "=f"(f) : "d"(da)); s.f32("cvt.rn.f32.f64", f);
  asm("cvt.rz.f32.f64 %0, %1;" : "=f"(f) : "d"(da)); s.f32("cvt.rz.f32.f64", f);
  asm("cvt.rm.f32.f64 %0, %1;" : "=f"(f) : "d"(da)); s.f32("cvt.rm.f32.f64", f);
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(h) : "f"(fa)); s.bf16("cvt.rn.bf16.f32", h);
  asm("cvt.f64.f32 %0, %1;" : "=d"(d) : "f"(fa)); s.f64("cvt.f64.f32", d);
  asm("cvt.f32.f16 %0, %1;" : "=f"(f) : "h"(ea)); s.f32("cvt.f32.f16", f);
  asm("cvt.f32.bf16 %0, %1;" : "=f"(f) : "h"(ha)); s.f32("cvt.f32.bf16", f);
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.f16("cvt.rn.f16x2.f32", r);
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(fa), "f"(fb)); s.bf16("cvt.rn.bf16x2.f32", r);
}

__device__ void registers(Sample& s) {
  OPERANDS;
  asm("mov.u32 %0, %%laneid;" : "=r"(r)); s.bits("%laneid", r);
  asm("mov.u32 %0, %%lanemask_eq;" : "=r"(r)); s.bits("%lanemask_eq", r);
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(r)); s.bits("%lanemask_lt", r);
  asm("mov.u32 %0, %%lanemask_le;" : "=r"(r)); s.bits("%lanemask_le", r);
  asm("mov.u32 %0, %%lanemask_gt;" : "=r"(r)); s.bits("%lanemask_gt", r);
  asm("mov.u32 %0, %%lanemask_ge;" : "=r"(r)); s.bits("%lanemask_ge", r);
  asm("mov.u32 %0, %%tid.x;" : "=r"(r)); s.bits("%tid.x", r);
  asm("mov.u32 %0, %%ntid.y;" : "=r"(r)); s.bits("%ntid.y", r);
  asm("mov.u32 %0, %%ctaid.x;" : "=r"(r)); s.bits("%ctaid.x", r);
  asm("mov.u32 %0, %%nctaid.x;" : "=r"(r)); s.bits("%nctaid.x", r);
  asm("add.u32 %0, %1, WARP_SZ;" : "=r"(r) : "r"(ra)); s.bits("WARP_SZ", r);
}

__device__ void chains(Sample& s) {
  OPERANDS;
  u64 sum[3];
  ADD_CC(sum[0], la, lb); ADDC_CC(sum[1], lc, ~0ull); ADDC(sum[2], 0ull, 0ull);
  s.bits("chain in macros", sum[0] ^ sum[1] * 3 ^ sum[2] * 5);
  r = subtract_low(ra, rb);
  r ^= subtract_high(rc, rd);
  s.bits("chain across calls", r);
  asm volatile("sub.cc.u64 %0, %0, %1;" : "+l"(sum[0]) : "l"(lb));
  asm volatile("subc.cc.u64 %0, %0, %1;" : "+l"(sum[1]) : "l"(lc));
  asm volatile("subc.u64 %0, 0, 0;" : "=l"(sum[2]));
  s.bits("chain of statements", sum[0] ^ sum[1] * 3 ^ sum[2] * 5);
  unsigned low, high;
  asm("mad.lo.cc.u32 %0, %3, %4, %5; madc.hi.cc.u32 %1, %3, %4, %6; madc.lo.u32 %2, %3, 3, 0;"
      : "=r"(low), "=r"(high), "=r"(r) : "r"(ra), "r"(rb), "r"(rc), "r"(rd));
  s.bits("mad chain", (u64(high) << 32 | low) + r * 7ull);
  asm("mad.hi.cc.s64 %0, %1, %2, %3; madc.hi.s64 %0, %2, %3, %0;" : "=&l"(l) : "l"(la), "l"(lb), "l"(lc)); s.bits("signed mad chain", l);
  asm("{ .reg .u32 t; sub.cc.u32 t, %1, %2; addc.u32 %0, 0, 0; }" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("borrow as carry", r);
  asm("{ .reg .u32 t; add.cc.u32 t, %1, %2; subc.u32 %0, 0, 0; }" : "=r"(r) : "r"(ra), "r"(rb)); s.bits("carry as borrow", r);
}

__device__ void programs(Sample& s) {
  OPERANDS;
  asm("lop3.b32 %0, %1, %2, %3, 0xe8;" : "=r"(r) : "r"(ra), "r"(rb), "r"(rc)); s.bits("lop3", r);
  asm("lop3.b32 %0, %1, %2, 0x64006400, %3;" : "=r"(r) : "r"(ra), "n"(0xf000f), "n"((0xf0 & 0xcc) | 0xaa)); s.bits("lop3 of constants", r);
  asm("add.s64 %0, %1, -5; and.b64 %0, %0, 0xfffffffefffffc2f; add.s64 %0, %0, %2;" : "=&l"(l) : "l"(la), "n"(-7)); s.bits("integer literals", l);
  asm("fma.rn.f32 %0, %1, 0f3FC00000, -0.1;" : "=f"(f) : "f"(fa)); s.f32("float literals", f);
  asm("mov.b32 %0, %1;" : "=f"(f) : "r"(ra)); s.f32("bits as a float", f);
  asm("mul.rn.f32 %0, %1, %2; add.rn.f32 %0, %0, %3;" : "=&f"(f) : "f"(fa), "f"(fb), "f"(fc)); s.f32("unfused", f);
  asm("{\n\t.reg .b32 t<2>;  // halves\n\t"
      "mov.b64 {t0, t1}, %1;\n\t"
      "mov.b64 %0, {t1, t0};\n}"
      : "=l"(l)
      : "l"(la));
  s.bits("pack and unpack", l);
  asm("mov.b32 {_, %0}, %1;" : "=h"(h) : "r"(ra)); s.bits("sink", h);
  r = rc;
  asm("{ .reg .pred p, %%q; setp.lt.s32 p, %1, %2; setp.ne.b32 %%q, %1, 0; and.pred p, p, %%q; @p add.u32 %0, %0, 1;"
      "not.pred %%q, p; @!%%q xor.b32 %0, %0, %2; selp.b32 %0, %0, 9, p; }" : "+r"(r) : "r"(ra), "r"(rb));
  s.bits("predicates", r);
  asm("{ .reg .pred p; .reg .b32 unused; setp.gt.f32 p, %2, 0f00000000; @p prmt.b32 %0, %1, unused, 0x0123; @!p mov.b32 %0, 7; }"
      : "=r"(r) : "r"(ra), "f"(fa));
  s.bits("either way", r);
  unsigned words[3] = {ra, rb, rc}, *at = words;
  asm("mul.lo.u32 %0, %1, %1;" : "=r"(*at++) : "r"(rd++));
  asm("mov.u32 %0, %2; sub.u32 %1, %3, %2;" : "=&r"(words[1]), "=r"(words[2]) : "r"(words[2]), "r"(words[1]));
  s.bits("operands are read once", words[0] ^ words[1] * 3 ^ words[2] * 5 ^ (at - words) ^ rd);
  if (ra & 1) asm("not.b32 %0, %1;" : "=r"(r) : "r"(ra)); else r = __LINE__;
  s.bits("under an if", r + __LINE__);
  if (s.number < 0) asm volatile("trap;");
  if (s.number < -1) asm volatile("brkpt;");
}

__device__ void memory(Sample& s) {
  OPERANDS;
  unsigned* mine = reinterpret_cast<unsigned*>(&scratch[s.number]);
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" :: "l"(mine), "r"(ra), "r"(rb), "r"(rc), "r"(rd) : "memory");
  asm volatile("prefetch.global.L2 [%0];" :: "l"(mine));
  asm volatile("st.global.cs.u16 [%0 + 2], %1;" :: "l"(mine), "h"(ha) : "memory");
  asm volatile("st.release.gpu.u32 [%0+%2], %1;" :: "l"(mine), "r"(ra ^ rb), "n"(4) : "memory");
  asm volatile("membar.cta; membar.gl; fence.sc.sys;" ::: "memory");
  asm volatile("ld.global.s8 %0, [%1+3];" : "=r"(r) : "l"(mine) : "memory"); s.bits("ld.s8", r);
  asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;" : "=r"(r) : "l"(mine), "r"(rc) : "memory"); s.bits("atom.add", r);
  asm volatile("red.relaxed.sys.global.min.s32 [%0+4], %1;" :: "l"(mine), "r"(rd) : "memory");
  asm volatile("red.xor.b64 [%0+8], %1;" :: "l"(mine), "l"(la) : "memory");
  asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(l) : "l"(mine) : "memory"); s.bits("ld.acquire", l);
  asm volatile("{ .reg .u64 p; cvta.to.global.u64 p, %2; ld.global.L1::evict_last.v2.u32 {%0, %1}, [p+8]; }" : "=r"(r), "=r"(ra) : "l"(mine) : "memory");
  s.bits("ld.v2", u64(ra) << 32 | r);
}

__global__ void evaluate(Table* table) {
  const int number = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  Sample s = {table, number, 0, number * 0x1234567ull};
  integers(s);
  bit_operations(s);
  comparisons(s);
  floats(s);
  conversions(s);
  registers(s);
  chains(s);
  programs(s);
  memory(s);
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
