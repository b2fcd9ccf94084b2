"""Comparing the forecasts of several models on one task."""

from collections.abc import Sequence

import numpy as np

from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.pilot import MAX_SIZE, Floats

_LEVELS = (np.arange(400) + 0.5) / 400
# Beyond this multiple of the labels in hand, few measured curves go.
FAR = 1_000
_GRID = 400


def _outcomes(fitted: Forecast, size: float) -> Floats:
    """Equally likely scores, ascending, signed so that higher is better."""
    # Models share the test rows, and so about half the variance that their luck causes.
    fan = fitted.own_fan.with_luck(fitted.test_rows and 2 * fitted.test_rows)
    shares, levels = fan.distribution(size)
    return fitted.scale.direction * fitted.scale.to_values(np.interp(_LEVELS, levels, shares))


def chances_of_best(rivals: Sequence[Forecast], size: float) -> Floats:
    """As if the forecasts erred independently, which draws each chance towards an even one."""
    outcomes = np.array([_outcomes(each, size) for each in rivals])
    wins = np.ones_like(outcomes)
    for at, own in enumerate(outcomes):
        below = (np.searchsorted(own, outcomes, side) for side in ("left", "right"))
        share = sum(below, np.zeros_like(outcomes)) / (2 * len(_LEVELS))  # a tie counts half
        share[at] = 1
        wins *= share
    return np.asarray(wins.sum(axis=1) / wins.sum())


def crossing(leader: Forecast, other: Forecast, now: int) -> int | None:
    """The first size after `now` at which `other` is ahead, or else the last one before it."""

    def is_ahead(sizes: Floats) -> Floats:
        lead = other.columns(sizes)["score"] - leader.columns(sizes)["score"]
        return np.asarray(leader.scale.direction * lead > 0)

    first = max(each.pilot.sizes[0] for each in (leader, other))
    for end in (min(FAR * now, MAX_SIZE), min(first, now)):
        sizes = np.geomspace(now, end, _GRID).round().clip(1, MAX_SIZE)
        if (ahead := is_ahead(sizes)).any():
            return int(sizes[np.argmax(ahead)])
    return None
