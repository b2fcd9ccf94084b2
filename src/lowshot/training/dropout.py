"""Dropout whose mask is cheap on a CPU, where torch's draws cost as much as a narrow product."""

import numpy as np
import torch
from torch import Tensor

_LEVELS = 2**16  # so a rate is met to within 0.00001
# With fewer values, seeding costs more than it saves.
_MIN_VALUES = 2**15


def dropout(values: Tensor, rate: float, training: bool = True) -> Tensor:
    """Seeded from torch's generator, so that a checkpoint's random state covers it."""
    count = values.numel()
    if not (training and rate):
        return values
    if not values.is_cpu or count < _MIN_VALUES:
        return torch.nn.functional.dropout(values, rate)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-count // 4))
    kept = bits.view(np.uint16)[:count] >= min(round(rate * _LEVELS), _LEVELS - 1)
    factors = np.multiply(kept, 1 / (1 - rate), dtype=np.float32)
    return values * torch.from_numpy(factors).view(values.shape).to(values.dtype)
