#pragma once

#include <cuda_fp16.h>

constexpr int kDim = 128;
constexpr int kWords = kDim / 4;  // four int8 values to a word
constexpr int kQueries = 16;

// Vectors in int8. Element d of row r is about scales[r] times byte d of that row's words.
struct Quantized {
    int* words;
    float* scales;
    int rows;
};

// The rows that passed the filter, in no set order. `ids` has room for every row.
struct Shortlist {
    int* ids;
    int* count;
    unsigned long long* slowest_block_ticks;
};

void quantize(const half* vectors, Quantized out);

// Lists the rows whose approximate dot product with any of the kQueries reaches `threshold`.
void shortlist(Quantized base, Quantized queries, float threshold, Shortlist out);

// Writes kQueries scores for each of the `count` listed rows. `scores` has room for a multiple of 16 rows.
void rescore(const half* base, const half* queries, const int* ids, int count, float* scores);
