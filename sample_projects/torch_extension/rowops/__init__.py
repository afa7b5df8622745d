"""Row-wise operations on GPU tensors."""

import torch

from rowops import _C


def rms_norm(rows, epsilon=1e-6):
    return _C.rms_norm(rows.to(torch.bfloat16).contiguous(), epsilon)
