"""A pilot's measurements, checked and averaged over seeds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowshot.core.metrics import ForecastError

Floats = NDArray[np.float64]

MAX_SIZE = 1e15


def numbers(values: ArrayLike, name: str, low: float, high: float) -> Floats:
    """`values` as a vector, all from `low` to `high`."""
    try:
        vector = np.atleast_1d(np.asarray(values, dtype=float))
    except (TypeError, ValueError, OverflowError) as error:
        raise ForecastError(f"each {name} must be a number ({error}).") from error
    if vector.ndim != 1:
        raise ForecastError(f"give each {name} as one number, in a flat list.")
    outside = vector[~((low <= vector) & (vector <= high) & np.isfinite(vector))]
    if outside.size:
        wanted = f"from {low:g} to {high:g}" if np.isfinite([low, high]).any() else "a number"
        raise ForecastError(f"each {name} must be {wanted}, not {outside[0]:g}.")
    return vector


def means_by_size(sizes: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """The distinct sizes, ascending, and the mean score at each."""
    if len(sizes) != len(scores):
        raise ForecastError(
            f"there are {len(sizes)} sizes and {len(scores)} scores. Give one size a score."
        )
    # Sorted, so that the order of the runs cannot change a mean's last digit.
    order = np.lexsort((scores, sizes))
    distinct, group, runs = np.unique(sizes[order], return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        raise ForecastError(
            f"the pilot is too short: it has {len(distinct)} distinct size(s), and a forecast "
            "needs 2. Measure 5 or more, each about twice the one before."
        )
    return distinct, np.bincount(group, scores[order]) / runs


@dataclass(frozen=True)
class Pilot:
    sizes: Floats  # distinct and ascending
    scores: Floats  # the mean at each size, from 0 to 1 and higher if better
    # Whether a score is 1 / (1 + loss), of a loss in any unit.
    is_loss: bool = False

    def first(self, count: int) -> Self:
        return type(self)(self.sizes[:count], self.scores[:count], self.is_loss)

    @property
    def doublings(self) -> Floats:
        """Each size, in doublings from the largest: 0 for that one, negative for the others."""
        return np.asarray(np.log2(self.sizes / self.sizes[-1]))

    @property
    def noise(self) -> float:
        """A score's standard deviation, from how far each lies off the line of its neighbours."""
        x, y = np.log(self.sizes), self.scores
        if len(x) < 3:
            return float(abs(y[1] - y[0]) / 4)
        share = (x[1:-1] - x[:-2]) / np.maximum(x[2:] - x[:-2], 1e-12)
        off = y[1:-1] - (1 - share) * y[:-2] - share * y[2:]
        variances = off**2 / (1 + share**2 + (1 - share) ** 2)
        return float(np.sqrt(np.average(variances, weights=self.sizes[1:-1])))
