"""The uncertainty of a mean score."""

from collections.abc import Sequence

import numpy as np

from lowshot.core.streams import stream
from lowshot.metavl.settings import Intervals


def interval(
    scores: Sequence[float], images: Sequence[str], settings: Intervals
) -> tuple[float, float]:
    """A 95% bootstrap interval. It resamples images, whose questions are not independent."""
    _, image_of = np.unique(images, return_inverse=True)
    totals, counts = np.bincount(image_of, weights=scores), np.bincount(image_of)
    drawn = stream(settings.seed, "bootstrap").integers(
        len(counts), size=(settings.resamples, len(counts))
    )
    low, high = np.quantile(totals[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)
