"""Which rows of the pool a classifier trains on."""

import numpy as np
from numpy.typing import NDArray

from lowshot.core.errors import LowshotError
from lowshot.core.streams import stream


def subset_size(percent: float, pool_size: int) -> int:
    """Rounded down, as the authors do, once floating-point error is rounded away."""
    return int(round(percent * pool_size / 100, 6))


def subset(pool_size: int, percent: float, seed: int, nested: bool) -> NDArray[np.int64]:
    size = subset_size(percent, pool_size)
    if size == 0:
        raise LowshotError(
            f"{percent:g}% of a pool of {pool_size} rows is no row. "
            "Drop it from samplesize.percentages, or use more data."
        )
    return draw_rows(pool_size, size, seed, nested)


def draw_rows(pool_size: int, size: int, seed: int, nested: bool = True) -> NDArray[np.int64]:
    """Nested subsets of one seed grow as a labelled set does: each holds all the smaller ones."""
    random = stream(seed, "subset") if nested else stream(seed, "subset", size)
    return random.permutation(pool_size)[:size]
