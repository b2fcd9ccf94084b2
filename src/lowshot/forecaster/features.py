"""A pilot of any length as a fixed list of numbers: its level, slopes, bends, noise and extent."""

import numpy as np
from numpy.typing import ArrayLike

from lowshot.forecaster.pilot import Floats, Pilot

# Keeps the logits of 0 and 1 finite.
MARGIN = 0.005

# How fast each local line forgets smaller sizes, per doubling.
_FORGETTING = np.array([2.5, 1.2, 0.6, 0.2])
_LOOK_BACK = [-0.5, -1, -2, -3, -5]  # doublings
_SMALL_LOGIT = 0.003


def to_logits(scores: Floats) -> Floats:
    return np.asarray(np.log((scores + MARGIN) / (1 + MARGIN - scores)))


def to_scores(logits: Floats) -> Floats:
    share = (1 + np.tanh(logits / 2)) / 2
    return np.asarray(np.clip(share * (1 + 2 * MARGIN) - MARGIN, 0, 1))


def _squeezed(differences: Floats) -> Floats:
    """Like a logarithm that keeps the sign: differences span several orders of magnitude."""
    return np.asarray(np.arcsinh(differences / 0.05))


def describe(pilot: Pilot) -> tuple[float, Floats]:
    """The smoothed logit at the largest size, and the features."""
    x, z = pilot.doublings, to_logits(pilot.scores)
    # A size counts by the stretch that it covers, so dense and sparse pilots look alike.
    weights = np.gradient(x).clip(1e-6, 1) * np.exp(_FORGETTING[:, None] * x)  # (lines, sizes)
    weights /= weights.sum(axis=1, keepdims=True)
    centred = x - (weights @ x)[:, None]
    slopes = (weights * centred) @ z / (np.sum(weights * centred**2, axis=1) + 1e-3)
    levels = weights @ z - slopes * (weights @ x)
    residuals = z - levels[:, None] - slopes[:, None] * x
    misfits = np.sqrt(np.sum(weights * residuals**2, axis=1))
    level = levels[0]
    features: list[ArrayLike] = [
        [level, pilot.scores[-1], min(pilot.scores[0], pilot.scores[:3].mean())],
        _squeezed(slopes),
        slopes[:3].clip(-1, 1),
        _squeezed(3 * (np.append(levels[1:], z[-1]) - level)),
        _squeezed(np.append(np.interp(_LOOK_BACK, x, z), [z.max(), z.min()]) - level),
        np.log(np.append(misfits[1:], Pilot(pilot.sizes, z).noise) + _SMALL_LOGIT),
        [np.average(np.diff(z) > 0, weights=weights[2, 1:])],
        [
            np.log2(pilot.sizes[-1]).clip(4, 17),
            min(-x[0], 10),
            np.log(min(int(np.sum(x > -2)), 16)),
        ],
    ]
    return float(level), np.concatenate(features)
