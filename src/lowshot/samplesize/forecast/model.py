"""The quantiles beyond a pilot: its recent slope, damped."""

import numpy as np

from lowshot.samplesize.forecast.fan import AHEAD, LEVELS
from lowshot.samplesize.forecast.pilot import Floats, Pilot


def quantiles_ahead(pilot: Pilot) -> Floats:
    """(levels, AHEAD)"""
    u = pilot.sizes / pilot.sizes[-1]
    log_errors = np.log(np.maximum(1 - pilot.scores, 0.001))
    slope, log_error = np.polyfit(np.log(u), log_errors, 1, w=u**0.75)
    rate = min(slope, 0) * (1.094 + 3.648 * np.exp(log_error)) - 0.006
    progress = (1 - 2 ** (-1.092 * AHEAD)) / 1.092
    spread = np.log(LEVELS / (1 - LEVELS))[:, None] * (0.1 + 0.1 * progress)
    return np.asarray(1 - np.exp(log_error + rate * progress - spread))
