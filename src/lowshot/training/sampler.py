"""Which examples a step trains on."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lowshot.core.streams import stream


@lru_cache(maxsize=2)
def _order(seed: int, size: int, epoch: int) -> NDArray[np.int64]:
    return stream(seed, "epoch order", epoch).permutation(size)


@dataclass(frozen=True)
class StepSampler:
    """Shuffled epochs, end to end, cut into batches.

    A batch is a function of its step alone, so a resumed training needs no saved data position.
    """

    size: int
    batch_size: int
    seed: int

    def batch(self, step: int) -> list[tuple[int, int]]:
        """The (epoch, example index) pairs of a step, counted from 0."""
        positions = range(step * self.batch_size, (step + 1) * self.batch_size)
        visits = (divmod(position, self.size) for position in positions)
        return [(epoch, int(_order(self.seed, self.size, epoch)[at])) for epoch, at in visits]
