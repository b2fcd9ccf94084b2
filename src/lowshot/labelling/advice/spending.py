"""What further labels cost, and what they buy."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.pilot import MAX_SIZE
from lowshot.labelling.advice.questions import Questions

_SIZES_A_DOUBLING = 256


@dataclass
class Spending:
    fitted: Forecast
    questions: Questions
    price: float

    def cost(self, size: float | None) -> float | None:
        """Of having `size` labels in all."""
        return None if size is None else self.price * max(size - self.fitted.in_hand, 0)

    @property
    def bought(self) -> int | None:
        """The labels in all that the budget allows."""
        if self.questions.budget is None:
            return None
        more = self.questions.labels_for(self.questions.budget)
        return min(self.fitted.in_hand + more, int(MAX_SIZE))

    @cached_property
    def point(self) -> float:
        """In the metric's units. A loss has no natural point, and gets 1% of its present value."""
        scale = self.fitted.scale
        if scale.metric.in_hundredths:
            return 1
        if scale.metric.is_bounded or scale.metric.name == "r2":
            return 0.01
        return abs(self.fitted.score(self.fitted.in_hand)) / 100

    def next_point(self, size: int) -> float | None:
        """What one more point costs from `size` labels. None if no number of labels adds it."""
        fitted = self.fitted
        low, high = fitted.scale.metric.bounds
        wanted = fitted.score(size) + fitted.scale.direction * self.point
        needed = fitted.size_for(wanted).size if self.point and low <= wanted <= high else None
        return None if needed is None else self.price * (needed - size)

    @property
    def limit(self) -> float | None:
        """The most that a point may cost. Nobody pays more for one than the whole budget."""
        return self.questions.worth or self.questions.budget

    @cached_property
    def stop(self) -> int | None:
        """The first size from which a further point costs more than the limit."""
        if self.limit is None:
            return None
        fitted, now = self.fitted, self.fitted.in_hand
        steps = 2 + math.ceil(_SIZES_A_DOUBLING * math.log2(MAX_SIZE / now))
        sizes = np.geomspace(now, MAX_SIZE, steps).round().clip(1, MAX_SIZE)
        later = (sizes + self.questions.labels_for(self.limit)).clip(1, MAX_SIZE)
        gains = np.abs(fitted.columns(later)["score"] - fitted.columns(sizes)["score"])
        return int(sizes[np.argmax(gains < self.point)])
