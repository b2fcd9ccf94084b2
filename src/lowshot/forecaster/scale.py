"""Between a user's metric and the shares, rising from 0 to 1, in which forecasts are made."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lowshot.core.metrics import PERPLEXITY, SCORE, Metric
from lowshot.forecaster.pilot import Floats

# A share of 0 would be an infinite loss.
_LEAST_SHARE, _LARGEST_EXPONENT = 1e-9, 700


@dataclass(frozen=True)
class Scale:
    metric: Metric = SCORE
    unit: float = 1  # of a metric with no worst value: the loss that is a share of a half
    decimals: int = 1
    counted: str = "labels"  # what a size counts

    @classmethod
    def around(cls, metric: Metric, sizes: Floats, scores: Floats, counted: str) -> Self:
        """Suits the scores at the largest size."""
        scale, last = cls(metric, counted=counted), np.median(scores[sizes == sizes.max()])
        left = float(scale._losses(last)) or float(scale._losses(scores).max()) or 1
        if not metric.is_bounded:
            digits = 2 if metric.style == "percent" else 3
            shown = last if metric == PERPLEXITY else left
            return replace(
                scale, unit=left, decimals=max(0, digits - math.floor(math.log10(shown)))
            )
        is_small = 0 < 100 * abs(last - metric.best) < abs(metric.worst - metric.best)
        plain = metric.style == "plain" and not metric.in_hundredths
        return replace(scale, decimals=(3 if plain else 1) + bool(is_small))

    def _losses(self, values: ArrayLike) -> Floats:
        if self.metric == PERPLEXITY:
            return np.asarray(np.log(values))
        return np.asarray(np.abs(np.asarray(values) - self.metric.best))

    def to_shares(self, values: ArrayLike) -> Floats:
        best, worst = self.metric.best, self.metric.worst
        if self.metric.is_bounded:
            return np.asarray((np.asarray(values) - worst) / (best - worst))
        return self.unit / (self.unit + self._losses(values))

    def to_values(self, shares: ArrayLike) -> Floats:
        best, worst = self.metric.best, self.metric.worst
        if self.metric.is_bounded:
            return np.asarray(worst + np.asarray(shares) * (best - worst))
        losses = self.unit * (1 / np.maximum(shares, _LEAST_SHARE) - 1)
        if self.metric == PERPLEXITY:
            return np.asarray(np.exp(np.minimum(losses, _LARGEST_EXPONENT)))
        return np.asarray(best + math.copysign(1, worst) * losses)

    @property
    def direction(self) -> int:
        """The sign of an improvement."""
        return -1 if self.metric.falls else 1

    @property
    def heading(self) -> str:
        """The metric at the start of a sentence. `capitalize` would turn macro-F1 into Macro-f1."""
        return self.metric.title[0].upper() + self.metric.title[1:]

    @property
    def has_points(self) -> bool:
        return self.metric.style == "share" or self.metric.in_hundredths

    def shown(self, value: float) -> float:
        return 100 * value if self.metric.style == "share" else value

    @property
    def sign(self) -> str:
        return "%" * (self.metric.style != "plain")

    def number(self, value: float) -> str:
        shown = self.shown(value)
        return f"{shown:.3g}" if abs(shown) > 1e9 else f"{shown:z,.{self.decimals}f}"

    def show(self, value: float) -> str:
        return self.number(value) + self.sign

    def exactly(self, value: float) -> str:
        """As a user would have typed it."""
        return f"{self.shown(value):g}{self.sign}"

    def show_share(self, share: float) -> str:
        return self.show(float(self.to_values(share)))

    def show_change(self, change: float) -> str:
        return self.number(change) + " points" * self.has_points

    def change_at(self, share: float, step: float) -> float:
        """What a `step` up from a share amounts to."""
        return float(np.ptp(self.to_values([share, min(share + step, 1)])))
