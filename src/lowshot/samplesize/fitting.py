"""The paper's two ways to fit a curve. Points are in order of size; weights go by rank."""

from typing import NamedTuple

import numpy as np
import scipy.optimize

from lowshot.samplesize.curves import Curve, Floats


class Fitted(NamedTuple):
    parameters: Floats
    hit_evaluation_limit: bool = False


def least_squares(
    curve: Curve, sizes: Floats, accuracies: Floats, weighted: bool, max_evaluations: int
) -> Fitted:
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
    curve: Curve, sizes: Floats, accuracies: Floats, weighted: bool, rate: float, steps: int
) -> Fitted:
    """Plain descent on the mean squared error, from zero and in float32, as the authors run it.

    It stops long before it converges, so its forecast depends on `rate` and `steps`.
    """
    sizes, accuracies = sizes.astype(np.float32), accuracies.astype(np.float32)
    count = len(sizes)
    weights = np.arange(1, count + 1) / count if weighted else np.ones(count)
    scale = (2 * rate * weights / count).astype(np.float32)
    parameters = np.zeros(len(curve.start), np.float32)
    with np.errstate(all="ignore"):
        for _ in range(steps):
            residuals = curve.value(parameters, sizes) - accuracies
            parameters -= np.array(curve.gradient(parameters, sizes)) @ (scale * residuals)
    return Fitted(parameters.astype(np.float64))
