"""The paper's two ways to fit a curve. Points are in order of size; weights go by rank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.optimize

from lowshot.samplesize.curves.functions import Curve, Floats


class Points(NamedTuple):
    sizes: Floats
    accuracies: Floats
    weighted: bool = False


class Fitted(NamedTuple):
    parameters: Floats
    hit_evaluation_limit: bool = False


def least_squares(curve: Curve, pilot: Points, max_evaluations: int) -> Fitted:
    sizes, accuracies, weighted = pilot
    count = len(sizes)
    sigma = np.arange(count, 0, -1) / count if weighted else np.ones(count)
    bounds = np.array(curve.bounds, float)

    def residuals(parameters: Floats) -> Floats:
        return (curve.value(parameters, sizes) - accuracies) / sigma

    # The solver tries negative bases on its way, and steps back from them by itself.
    with np.errstate(all="ignore"):
        try:
            solution = scipy.optimize.least_squares(
                residuals,
                curve.start,
                bounds=(-bounds, bounds),
                method="trf" if np.isfinite(bounds).any() else "dogbox",
                max_nfev=max_evaluations,
            )
        except (ValueError, np.linalg.LinAlgError):  # a derivative that is not finite
            return Fitted(np.full(len(bounds), np.nan))
    return Fitted(solution.x, hit_evaluation_limit=solution.status == 0)


def gradient_descent(
    curve: Curve, pilots: Sequence[Points], rate: float, steps: int
) -> list[Fitted]:
    """Plain descent on the mean squared error, from zero and in float32, as the authors run it.

    It stops long before it converges, so its forecast depends on `rate` and `steps`. The pilots
    descend side by side, and none affects another.
    """
    longest = max(len(pilot.sizes) for pilot in pilots)
    # (points, pilots). A short pilot repeats its last point, with no weight.
    sizes, accuracies, scale = np.zeros((3, longest, len(pilots)), np.float32)
    for column, pilot in enumerate(pilots):
        count = len(pilot.sizes)
        weights = np.arange(1, count + 1) / count if pilot.weighted else np.ones(count)
        padded = np.arange(longest).clip(max=count - 1)
        sizes[:, column], accuracies[:, column] = pilot.sizes[padded], pilot.accuracies[padded]
        scale[:count, column] = 2 * rate * weights / count
    parameters = np.zeros((len(curve.start), len(pilots)), np.float32)
    with np.errstate(all="ignore"):
        for _ in range(steps):
            pull = scale * (curve.value(parameters, sizes) - accuracies)
            # In float64, so that the order of the sum, which padding changes, is lost in rounding.
            parameters -= (np.array(curve.gradient(parameters, sizes)) * pull).sum(1, np.float64)
    return [Fitted(column.astype(np.float64)) for column in parameters.T]
