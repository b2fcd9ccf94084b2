"""Training examples: pilots cut from measured curves and varied, each with what came after it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.forecast.curves import Curve
from lowshot.forecaster.features import describe, to_logits, to_scores
from lowshot.forecaster.pilot import Floats, Pilot

PILOTS_PER_CURVE = 40
_OUTCOMES = 6


class Examples(NamedTuple):
    """One row a pilot. A row depends on its own curve alone, so rows can be split by family."""

    families: NDArray[np.str_]
    levels: Floats
    features: Floats
    horizons: Floats  # (pilots, outcomes), in doublings
    outcomes: Floats

    def of(self, families: Sequence[str]) -> "Examples":
        kept = np.isin(self.families, families)
        return Examples._make(column[kept] for column in self)


def _ends(curve: Curve, count: int, random: np.random.Generator) -> NDArray[np.int64]:
    """The index of each pilot's largest size: mostly near a twelfth of the curve's."""
    shares = curve.sizes / curve.sizes[-1]
    odds = (np.exp(-(np.log2(12 * shares) ** 2) / 8) + 0.05) * (shares <= 0.5)
    odds[0] = 0
    return random.choice(len(shares), count, p=odds / odds.sum())


def _measured(sizes: Floats, end: int, random: np.random.Generator) -> NDArray[np.int64]:
    """The indices in the pilot. Users' pilots are often sparser and shorter than these curves."""
    kept = np.arange(end + 1)
    if random.random() < 0.5:
        widest = round(1.3 / np.log2(sizes[end] / sizes[end - 1]))
        kept = kept[:: -random.integers(1, max(1, widest) + 1)][::-1]
    if random.random() < 0.35:
        kept = kept[sizes[kept] >= sizes[end] / 2 ** random.uniform(1.5, 5)]
    return kept if len(kept) > 1 else np.array([0, end])


def _varied(scores: Floats, end: int, random: np.random.Generator) -> Floats:
    """Noisier, steeper or higher, so that a network cannot recognise a dataset by its scores."""
    if random.random() < 0.25:
        noise = np.sqrt(scores * (1 - scores)) * random.uniform(0, 0.03)
        scores = random.normal(scores, noise).clip(0, 1)
    logits = to_logits(scores)
    stretched = logits[end] + (logits - logits[end]) * np.exp(random.normal(0, 0.2))
    return to_scores(stretched + random.normal(0, 0.25))


def make_examples(curves: Sequence[Curve], seed: int, count: int = PILOTS_PER_CURVE) -> Examples:
    random = np.random.default_rng(seed)
    rows = []
    for curve in curves:
        for end in _ends(curve, count, random):
            kept, scores = _measured(curve.sizes, end, random), _varied(curve.scores, end, random)
            pilot = Pilot(curve.sizes[kept] * 2 ** random.normal(0, 0.7), scores[kept])
            horizons = np.log2(curve.sizes[end + 1 :] / curve.sizes[end])
            evenly = (np.arange(_OUTCOMES) + random.random(_OUTCOMES)) / _OUTCOMES * horizons[-1]
            later = np.abs(horizons[:, None] - evenly).argmin(axis=0)
            rows.append((curve.family, *describe(pilot), horizons[later], scores[end + 1 + later]))
    return Examples._make(map(np.array, zip(*rows, strict=True)))
