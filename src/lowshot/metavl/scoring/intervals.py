"""The uncertainty of mean scores, and of paired differences."""

from collections.abc import Iterable, Sequence

import numpy as np

from lowshot.core.formats import Estimate
from lowshot.core.streams import stream
from lowshot.metavl.data.formats import QuestionFields
from lowshot.metavl.scoring.formats import ScoredPrediction
from lowshot.metavl.scoring.predictions import scores_of
from lowshot.metavl.settings import Intervals

# A score, or a difference between two scores, for each question; and each question's image.
ScoresByImage = tuple[Sequence[float], Sequence[str]]


def pooled_estimate(
    samples: Sequence[ScoresByImage], settings: Intervals, lowest: float = 0
) -> Estimate:
    """The mean of the samples' means, with a 95% bootstrap interval.

    It resamples images, whose questions are not independent. Samples that share an image, as VQA
    and OK-VQA do, draw it together. Values lie between `lowest` and 1.
    """
    names = np.unique([image for _, images in samples for image in images])
    # (images, samples) each.
    totals, counts = np.zeros((2, len(names), len(samples)))
    for column, (scores, images) in enumerate(samples):
        rows = np.searchsorted(names, images)
        np.add.at(totals[:, column], rows, scores)
        np.add.at(counts[:, column], rows, 1)
    random, means = stream(settings.seed, "bootstrap"), []
    for _ in range(settings.resamples):
        weights = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
        if (drawn := weights @ counts).all():
            means.append((weights @ totals / drawn).mean())
    low, high = np.quantile(means, [0.025, 0.975])
    mean = float((totals.sum(axis=0) / counts.sum(axis=0)).mean())
    if np.isclose(low, high):
        # All images scored alike. This share of others, at either extreme, could have been missed.
        missed = 1 - 0.025 ** (1 / len(names))
        low, high = mean - missed * (mean - lowest), mean + missed * (1 - mean)
    return Estimate(mean=mean, low=float(low), high=float(high), questions=int(counts.sum()))


def estimate(
    scores: Sequence[float], rows: Sequence[QuestionFields], settings: Intervals, lowest: float = 0
) -> Estimate:
    """The mean of one score for each of `rows`, which name their images."""
    return pooled_estimate([(scores, [row["image"] for row in rows])], settings, lowest)


def estimates(
    rows: Sequence[ScoredPrediction], scorers: Iterable[str], settings: Intervals
) -> dict[str, Estimate]:
    return {scorer: estimate(scores_of(rows, scorer), rows, settings) for scorer in scorers}
