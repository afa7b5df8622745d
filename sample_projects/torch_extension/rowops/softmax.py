"""Softmax over rows that fit one block."""

import torch
import triton
import triton.language as tl


@triton.jit
def _softmax(source, target, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    cells = tl.program_id(0) * width + columns
    row = tl.load(source + cells, mask=columns < width, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(target + cells, weights / tl.sum(weights, axis=0), mask=columns < width)


def softmax(rows):
    result = torch.empty_like(rows)
    _softmax[(rows.shape[0],)](rows, result, rows.shape[1], BLOCK=triton.next_power_of_2(rows.shape[1]))
    return result
