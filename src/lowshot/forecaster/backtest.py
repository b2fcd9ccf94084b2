"""Trying the forecaster on the pilot itself."""

from typing import TypedDict

import numpy as np

from lowshot.forecaster.fan import HIGH, LOW, MEDIAN, Fan
from lowshot.forecaster.model import Model
from lowshot.forecaster.pilot import Pilot
from lowshot.forecaster.scale import Scale

_HORIZON = 4
_PREFERRED_SIZES = 3


class Backtest(TypedDict):
    """The pilot's larger sizes, forecast from its smaller ones.

    Errors are mean absolute, in the metric's units.
    """

    fitted_up_to: float
    held_out: int  # sizes
    error: float
    last_value_error: float  # of repeating the score at `fitted_up_to`
    coverage: float  # the share of held-out scores inside the 90% interval


def backtest(pilot: Pilot, model: Model, scale: Scale) -> Backtest | None:
    """None for a pilot of two sizes, which has none to spare."""
    if len(pilot.sizes) < 3:
        return None
    small = int(np.sum(pilot.sizes <= pilot.sizes[-1] / _HORIZON))
    count = min(max(small, _PREFERRED_SIZES), len(pilot.sizes) - 1)
    start = pilot.first(count)
    fan = Fan.around(start, model(start))
    sizes, scores = pilot.sizes[count:], pilot.scores[count:]
    values = scale.to_values
    return Backtest(
        fitted_up_to=float(start.sizes[-1]),
        held_out=len(sizes),
        error=float(np.abs(values(fan.row(MEDIAN, sizes)) - values(scores)).mean()),
        last_value_error=float(np.abs(values(start.scores[-1]) - values(scores)).mean()),
        coverage=float(np.mean((fan.row(LOW, sizes) <= scores) & (scores <= fan.row(HIGH, sizes)))),
    )
