// Runs a probe on each row of the inputs, and prints the type and the bytes of its results.
#include <cstdio>
#include <cstring>
#include <new>

constexpr int MOST_RESULTS = 8;
template <class T> struct TypeNumber { static constexpr int value = 0; };
#define KNOWN_TYPE(T, number) template <> struct TypeNumber<T> { static constexpr int value = number; };

struct Result { alignas(32) unsigned char bytes[32]; int type, size; };
struct Nothing {};

struct Row {
  const unsigned long long* inputs;
  Result *results, *cells;
  int number;

  template <class T> __host__ __device__ T get(int kind, int column, int parts) const {
    T value;
    for (int part = 0; part < parts; ++part)
      memcpy(reinterpret_cast<char*>(&value) + sizeof(T) / parts * part,
             &inputs[(kind * ROWS + number) * COLUMNS + (column + part) % COLUMNS], sizeof(T) / parts);
    return value;
  }
  // In global memory, as atomics and cache hints need.
  template <class T> __host__ __device__ T* cell(int which, T value) const {
    return new (cells[which].bytes) T(value);
  }
  template <class T> __host__ __device__ void add(T value) {
    new (results->bytes) T(value);  // nvcc 13.0 gets the low byte of a half wrong if memcpy copies it
    results->type = TypeNumber<T>::value, results->size = sizeof(T);
    ++results;
  }
  __host__ __device__ void add(Nothing) {}
};

// The comma keeps a value, and turns a call without one into Nothing.
template <class T> __host__ __device__ T operator,(const T& value, Nothing) { return value; }
#define put(...) row.add(__VA_ARGS__)
#define PUT(...) put(((__VA_ARGS__), Nothing()))

template <int Number> __device__ void on_device(Row row);
template <int Number> void on_host(Row row);
#define DEVICE_PROBE(number) template <> __device__ void on_device<number>(Row row)
#define HOST_PROBE(number) template <> void on_host<number>(Row row)

struct Memory { Result results[ROWS][MOST_RESULTS], cells[ROWS][2]; unsigned long long inputs[sizeof INPUTS / 8]; };

static Memory* cleared() {
  static Memory* memory;
  if (!memory && cudaMallocManaged(&memory, sizeof *memory) == cudaSuccess) memcpy(memory->inputs, INPUTS, sizeof INPUTS);
  memset(memory->results, 0, sizeof memory->results);
  return memory;
}

static void print(int number, const Memory* memory) {
  printf("%d", number);
  for (int at = 0; at < MOST_RESULTS && memory->results[0][at].size; ++at) {
    printf(" %d:", memory->results[0][at].type);
    for (const auto& row : memory->results)
      for (int byte = 0; byte < memory->results[0][at].size; ++byte) printf("%02x", row[at].bytes[byte]);
  }
  printf("\n");
}

template <int Number> __global__ void kernel(Memory* memory) {
  on_device<Number>({memory->inputs, memory->results[threadIdx.x], memory->cells[threadIdx.x], int(threadIdx.x)});
}

template <int Number> void run_on_device() {
  Memory* memory = cleared();
  // A read-only load sees only what an earlier launch left in its cell.
  for (int launch = 0; launch < 2; ++launch) kernel<Number><<<1, ROWS>>>(memory);
  if (cudaDeviceSynchronize() == cudaSuccess) print(Number, memory);
}

template <int Number> void run_on_host() {
  Memory* memory = cleared();
  for (int row = 0; row < ROWS; ++row) on_host<Number>({memory->inputs, memory->results[row], memory->cells[row], row});
  print(Number, memory);
}
