// Textures, arrays and surfaces, on a target without texture units.
// Shows: texture-memory texture-arrays texture-objects texture-sampler surfaces
// Shows: texture-fetch texture-creation surface-access
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int POINTS = 512;
enum Fetch { INDEXED, LINE, PLANE, VOLUME, LAYERED_LINE, LAYERED_PLANE, GATHER };
struct Shape { const char* name; Fetch fetch; cudaResourceType where; size_t width, height, depth; unsigned flags; };
struct Format { const char* name; int bits, channels; cudaChannelFormatKind kind; bool as_fraction; };

unsigned next() {
  static unsigned long long state = 1;
  return (state = state * 6364136223846793005 + 1442695040888963407) >> 32;
}

void print(const char* name, const void* data, size_t bytes) {
  unsigned long long digest = 0;
  for (size_t i = 0; i < bytes; ++i) digest = (digest ^ digest >> 29 ^ static_cast<const unsigned char*>(data)[i]) * 0x100000001b3;
  printf("%s %016llx\n", name, digest);
}

template <class T> __global__ void sample(cudaTextureObject_t t, Fetch fetch, const float4* points, T* results) {
  const float4 p = points[threadIdx.x];
  T& result = results[threadIdx.x];
  if (fetch == INDEXED) result = tex1Dfetch<T>(t, p.w);
  if (fetch == LINE) result = tex1D<T>(t, p.x);
  if (fetch == PLANE) result = tex2D<T>(t, p.x, p.y);
  if (fetch == VOLUME) tex3D(&result, t, p.x, p.y, p.z);
  if (fetch == LAYERED_LINE) tex1DLayered(&result, t, p.x, p.w);
  if (fetch == LAYERED_PLANE) result = tex2DLayered<T>(t, p.x, p.y, p.w);
  if constexpr (sizeof(T) == 16) if (fetch == GATHER) result = tex2Dgather<T>(t, p.x, p.y, 1);
}

// Some lie beyond the edges, and some where a weight or a texel changes.
float coordinate(size_t size, bool normalized) {
  const float edges[] = {NAN, INFINITY, -INFINITY, 1e30f, -1e-40f, -1e-10f, 0, 1};
  const int texels = size ? size : 1, kind = next() % 16, whole = next() % (4 * texels) - texels * 3 / 2;
  const int inside = next() % texels;
  const double at = kind < 4 ? whole + next() % 512 / 512.0 : (kind < 8 ? whole : inside) + next() / 4294967296.0;
  return kind == 15 ? edges[next() % 8] : normalized ? at / texels : at;
}

std::vector<char> texels(const Format& format, size_t bytes) {
  std::vector<char> data(bytes);
  for (size_t at = 0; at < bytes; at += format.bits / 8) {
    unsigned value = next();
    const unsigned exponent = next() % 12;
    if (format.kind == cudaChannelFormatKindFloat)
      value = format.bits == 32 ? (value & 0x807fffff) | (120 + exponent) << 23 : (value & 0x83ff) | (10 + exponent) << 10;
    memcpy(&data[at], &value, format.bits / 8);
  }
  return data;
}

// Each filter, each addressing mode, and both kinds of coordinates.
template <class T> void try_all(const Shape& shape, const Format& format) {
  const int bits = format.bits, channels = format.channels;
  const cudaChannelFormatDesc channel = cudaCreateChannelDesc(bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0, format.kind);
  const size_t row = shape.width * channels * bits / 8, rows = shape.height ? shape.height : 1, planes = shape.depth ? shape.depth : 1;
  std::vector<char> data = texels(format, row * rows * planes);
  cudaResourceDesc where = {};
  where.resType = shape.where;
  cudaArray_t array = nullptr;
  void* memory = nullptr;
  if (shape.where == cudaResourceTypeArray) {
    cudaMalloc3DArray(&array, &channel, make_cudaExtent(shape.width, shape.height, shape.depth), shape.flags);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(data.data(), row, shape.width, rows);
    copy.dstArray = where.res.array.array = array;
    copy.extent = make_cudaExtent(shape.width, rows, planes);
    copy.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&copy);
  } else {
    size_t pitch;
    cudaMallocPitch(&memory, &pitch, row, rows);
    cudaMemcpy2D(memory, pitch, data.data(), row, row, rows, cudaMemcpyHostToDevice);
    if (shape.where == cudaResourceTypeLinear) where.res.linear = {memory, channel, row};
    else where.res.pitch2D = {memory, channel, shape.width, rows, pitch};
  }
  float4* points;
  T* results;
  cudaMallocManaged(&points, POINTS * sizeof(float4));
  cudaMallocManaged(&results, 4 * POINTS * sizeof(T));
  for (int filters = 0; filters < 2; ++filters)
    for (int normalized = 0; normalized < 2; ++normalized) {
      if (shape.fetch == INDEXED && (filters || normalized)) continue;
      char name[80];
      snprintf(name, sizeof name, "%s of %s, %s%s:", shape.name, format.name, filters ? "linear" : "point", normalized ? ", normalized" : "");
      bool is_refused = false;
      for (int mode = 0; mode < 4; ++mode) {
        for (int i = 0; i < POINTS; ++i) {
          const float x = coordinate(shape.width, normalized), y = coordinate(shape.height, normalized), z = coordinate(shape.depth, normalized);
          points[i] = make_float4(x, y, z, int(next() % ((shape.fetch == INDEXED ? shape.width : planes) + 4)) - 2);
        }
        cudaTextureDesc how = {};
        for (int axis = 0; axis < 3; ++axis) how.addressMode[axis] = cudaTextureAddressMode((mode + axis) % 4);
        how.filterMode = filters ? cudaFilterModeLinear : cudaFilterModePoint;
        how.readMode = format.as_fraction ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
        how.normalizedCoords = normalized;
        if (shape.fetch != VOLUME)
          for (float& colour : how.borderColor) colour = next() % 4 ? next() / 1.7e9f - 1.2f : next() % 2;
        cudaTextureObject_t texture;
        if ((is_refused = cudaCreateTextureObject(&texture, &where, &how, nullptr) != cudaSuccess)) break;
        sample<<<1, POINTS>>>(texture, shape.fetch, points, results + mode * POINTS);
        cudaDeviceSynchronize();
        cudaDestroyTextureObject(texture);
      }
      if (is_refused) printf("%s refused\n", name);
      else print(name, results, 4 * POINTS * sizeof(T));
    }
  cudaFree(points), cudaFree(results), cudaFree(memory), cudaFreeArray(array);
}

__global__ void through_surfaces(cudaSurfaceObject_t line, cudaSurfaceObject_t plane, cudaSurfaceObject_t volume,
                                 cudaSurfaceObject_t lines, cudaSurfaceObject_t planes, bool writes, int* results) {
  const int x = 4 * threadIdx.x, y = threadIdx.y, z = threadIdx.z;
  if (writes) {
    surf1Dwrite(x, line, x), surf2Dwrite(x + 50 * y, plane, x, y), surf3Dwrite(x * y - z, volume, x, y, z);
    surf1DLayeredwrite(x ^ z, lines, x, z), surf2DLayeredwrite(x - y * z, planes, x, y, z);
    return;
  }
  int* to = results + 5 * ((z * 4 + y) * 8 + x / 4);
  to[0] = surf1Dread<int>(line, 28 - x), to[1] = surf2Dread<int>(plane, x, 3 - y);
  surf3Dread(to + 2, volume, x, y, 2 - z), surf1DLayeredread(to + 3, lines, x, 2 - z), surf2DLayeredread(to + 4, planes, x, 3 - y, z);
}

void surfaces() {
  const cudaChannelFormatDesc channel = cudaCreateChannelDesc<int>();
  const cudaExtent sizes[] = {{8, 0, 0}, {8, 4, 0}, {8, 4, 3}, {8, 0, 3}, {8, 4, 3}};
  cudaSurfaceObject_t s[5];
  for (int i = 0; i < 5; ++i) {
    cudaResourceDesc where = {};
    cudaMalloc3DArray(&where.res.array.array, &channel, sizes[i], cudaArraySurfaceLoadStore | (i > 2 ? cudaArrayLayered : 0));
    cudaCreateSurfaceObject(s + i, &where);
  }
  int* results;
  cudaMallocManaged(&results, 5 * 96 * sizeof(int));
  for (bool writes : {true, false}) through_surfaces<<<1, dim3(8, 4, 3)>>>(s[0], s[1], s[2], s[3], s[4], writes, results);
  cudaDeviceSynchronize();
  print("surfaces", results, 5 * 96 * sizeof(int));
  for (cudaSurfaceObject_t each : s) cudaDestroySurfaceObject(each);
}

void copies() {
  const cudaChannelFormatDesc channel = cudaCreateChannelDesc<short>();
  const cudaMemcpyKind in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;
  short given[240], got[240] = {};
  for (short& value : given) value = next();
  cudaArray_t a, b, line, volume;
  cudaMallocArray(&a, &channel, 10, 6), cudaMallocArray(&b, &channel, 12, 5), cudaMallocArray(&line, &channel, 9);
  cudaMemcpyToArray(a, 0, 0, given, 120, in), cudaMemcpyToArray(a, 6, 1, given + 70, 44, in);
  cudaMemcpy2DToArray(b, 0, 0, given, 30, 24, 5, in), cudaMemcpy2DToArrayAsync(b, 4, 2, given + 99, 16, 8, 2, in);
  cudaMemcpy2DArrayToArray(b, 10, 1, a, 2, 2, 12, 3);
  cudaMemcpy2DToArray(line, 0, 0, given, 0, 18, 1, in);
  cudaMemcpyFromArray(got, a, 4, 1, 70, out), cudaMemcpy2DFromArray(got + 40, 26, b, 0, 0, 24, 5, out);
  cudaMemcpy2DFromArrayAsync(got + 120, 20, line, 2, 0, 14, 1, out);
  cudaDeviceSynchronize();
  print("2D copies", got, sizeof got);
  printf("beyond the array: %d", cudaMemcpy2DToArray(a, 4, 0, given, 20, 20, 1, in) != cudaSuccess);
  printf(" %d\n", cudaMemcpyToArray(a, 0, 5, given, 22, in) != cudaSuccess);

  cudaMalloc3DArray(&volume, &channel, make_cudaExtent(6, 5, 4));
  cudaMemcpy3DParms fill = {}, across = {}, read = {};
  fill.srcPtr = make_cudaPitchedPtr(given, 16, 6, 6), fill.srcPos = make_cudaPos(2, 1, 0), fill.dstArray = volume;
  fill.extent = make_cudaExtent(6, 5, 4), fill.kind = in;
  across.srcArray = a, across.srcPos = make_cudaPos(3, 1, 0), across.dstArray = volume, across.dstPos = make_cudaPos(2, 2, 2);
  across.extent = make_cudaExtent(3, 2, 1), across.kind = cudaMemcpyDeviceToDevice;
  read.srcArray = volume, read.srcPos = make_cudaPos(1, 1, 1), read.dstPtr = make_cudaPitchedPtr(got, 14, 7, 5);
  read.dstPos = make_cudaPos(2, 1, 1), read.extent = make_cudaExtent(5, 4, 3), read.kind = out;
  cudaMemcpy3D(&fill), cudaMemcpy3D(&across), cudaMemcpy3DAsync(&read);
  cudaDeviceSynchronize();
  print("3D copies", got, sizeof got);

  cudaChannelFormatDesc format;
  cudaExtent size;
  unsigned flags;
  cudaArrayGetInfo(&format, &size, &flags, a), cudaGetChannelDesc(&format, b);
  cudaResourceDesc where = {}, where_again;
  cudaTextureDesc how = {}, how_again;
  cudaTextureObject_t texture;
  where.res.array.array = a, how.normalizedCoords = 1;
  cudaCreateTextureObject(&texture, &where, &how, nullptr);
  cudaGetTextureObjectResourceDesc(&where_again, texture), cudaGetTextureObjectTextureDesc(&how_again, texture);
  printf("queries: %zu %zu %zu %u %d %d %d\n", size.width, size.height, size.depth, flags, format.x, where_again.res.array.array == a, how_again.normalizedCoords);
}

int main() {
  const cudaResourceType array = cudaResourceTypeArray;
  const cudaChannelFormatKind real = cudaChannelFormatKindFloat, sign = cudaChannelFormatKindSigned, none = cudaChannelFormatKindUnsigned;
  const Shape plane = {"plane", PLANE, array, 13, 8}, volume = {"volume", VOLUME, array, 5, 4, 7};
  const Shape buffer = {"buffer", INDEXED, cudaResourceTypeLinear, 37}, pitched = {"pitched", PLANE, cudaResourceTypePitch2D, 7, 300};
  const Shape others[] = {{"line", LINE, array, 11}, {"layered line", LAYERED_LINE, array, 6, 0, 3, cudaArrayLayered},
                          {"layered plane", LAYERED_PLANE, array, 5, 3, 4, cudaArrayLayered}, {"gather", GATHER, array, 9, 6, 0, cudaArrayTextureGather}};
  for (const Shape& shape : {buffer, pitched, plane, volume}) {
    try_all<float>(shape, {"float", 32, 1, real});
    try_all<float2>(shape, {"half2", 16, 2, real});
    try_all<float4>(shape, {"uchar4 as fractions", 8, 4, none, true});
    try_all<float2>(shape, {"char2 as fractions", 8, 2, sign, true});
    try_all<float>(shape, {"ushort as a fraction", 16, 1, none, true});
    try_all<float4>(shape, {"short2 as fractions", 16, 2, sign, true});
    try_all<uchar4>(shape, {"uchar4", 8, 4, none});
    try_all<short>(shape, {"short", 16, 1, sign});
    try_all<int2>(shape, {"int2", 32, 2, sign});
  }
  for (const Shape& shape : others) try_all<float4>(shape, {"float4", 32, 4, real});
  // Long axes keep more bits of a normalized coordinate.
  for (size_t width : {8191, 8192, 8193, 40001, 65535, 65536, 65537}) try_all<float>({"long plane", PLANE, array, width, 3}, {"float", 32, 1, real});
  for (size_t height : {8193, 40001}) try_all<float>({"tall plane", PLANE, array, 101, height}, {"uchar", 8, 1, none, true});
  try_all<float>({"deep volume", VOLUME, array, 3, 3, 9001}, {"float", 32, 1, real});
  try_all<float>({"layers of long lines", LAYERED_LINE, array, 9001, 0, 3, cudaArrayLayered}, {"float", 32, 1, real});
  surfaces();
  copies();
}
