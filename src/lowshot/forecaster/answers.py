"""The questions that a forecast answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lowshot.forecaster.backtest import Backtest, backtest
from lowshot.forecaster.cautions import cautions
from lowshot.forecaster.fan import HIGH, LOW, MEDIAN, Fan
from lowshot.forecaster.model import Model, read_model
from lowshot.forecaster.pilot import MAX_SIZE, Floats, ForecastError, Pilot, numbers

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class SizeNeeded:
    """The sizes with a 50%, a 5% and a 95% chance of the target. None where no size has it."""

    size: int | None
    low: int | None
    high: int | None


def _number(value: float, name: str, low: float, high: float) -> float:
    if len(found := numbers(value, name, low, high)) != 1:
        raise ForecastError(f"give one {name} at a time.")
    return float(found[0])


def _score(value: float, name: str) -> float:
    return _number(value, name, 0, 1)


class Forecast:
    def __init__(
        self,
        pilot: Pilot,
        chance: float | None = None,
        model: Model | None = None,
    ) -> None:
        self.pilot, self.chance, self._model = pilot, chance, model or read_model()
        self._fan = Fan.around(pilot, self._model(pilot), chance)

    def columns(self, sizes: ArrayLike) -> dict[str, Floats]:
        """What `at` gives, without the time that pandas takes to load."""
        checked = numbers(sizes, "size", 1, MAX_SIZE)
        levels = {"score": MEDIAN, "low": LOW, "high": HIGH}
        return {"size": checked} | {name: self._fan.row(at, checked) for name, at in levels.items()}

    def at(self, sizes: ArrayLike) -> "pd.DataFrame":
        """A row for each size: `size`, the median `score`, and its 90% interval `low`, `high`."""
        import pandas as pd

        table = pd.DataFrame(self.columns(sizes))
        return table if (table["size"] % 1).any() else table.astype({"size": "int64"})

    def size_for(self, target: float) -> SizeNeeded:
        """The number of labels in all that reaches the score `target`."""
        target = _score(target, "target")
        return SizeNeeded(*(self._fan.first_size(level, target) for level in (MEDIAN, HIGH, LOW)))

    def probability(self, target: float, size: float) -> float:
        """Of a score of at least `target` with `size` labels in all."""
        checked = _number(size, "size", 1, MAX_SIZE)
        return self._fan.probability(_score(target, "target"), checked)

    def gain(self, more: float = 1_000) -> float:
        """The rise in score from `more` labels beyond the pilot's largest size."""
        added = _number(more, "number of further labels", 0, MAX_SIZE)
        now, then = self._fan.row(MEDIAN, self.pilot.sizes[-1] + np.array([0, added]))
        return float(then - now)

    @cached_property
    def backtest(self) -> Backtest | None:
        return backtest(self.pilot, self._model)

    @cached_property
    def warnings(self) -> list[str]:
        return cautions(self.pilot, self.chance, self.backtest)


def forecast(sizes: ArrayLike, scores: ArrayLike, *, chance: float | None = None) -> Forecast:
    """Forecast from a pilot's scores, each from 0 to 1. A size may repeat, one entry a seed.

    `chance` is the score of guessing. With it, a pilot that has learnt nothing yet is recognised.
    """
    pilot = Pilot.of_runs(sizes, scores)
    return Forecast(pilot, None if chance is None else _score(chance, "chance score"))
