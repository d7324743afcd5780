"""Dropout that is quick on a CPU."""

import torch
import torch.nn.functional as F
from torch import Tensor


def dropout(x: Tensor, rate: float) -> Tensor:
    if not rate or x.device.type != "cpu":
        return F.dropout(x, rate, training=rate > 0)
    # torch draws a number for each element, on one core. One draw holds enough bits for four.
    draws = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: x.numel()].view(x.shape) >= int(rate * 2**16) - 2**15
    return x * kept.to(x.dtype).div_(1 - rate)
