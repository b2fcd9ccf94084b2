"""From one dataset's measured accuracies to every fit, error and saturation point."""

from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np

from lowshot.core.files import Json
from lowshot.samplesize.classifier.subsets import subset_size
from lowshot.samplesize.curves.functions import CURVES, Floats
from lowshot.samplesize.curves.optimizers import Fitted, Points, gradient_descent, least_squares
from lowshot.samplesize.curves.saturation import saturation_percent
from lowshot.samplesize.settings import FitJob


class Method(NamedTuple):
    pilot: str
    function: str
    optimizer: str
    weighted: bool


METHODS = [
    Method(pilot, function, optimizer, weighted)
    for pilot in ("pilot", "large_pilot", "sparse_pilot")
    for function, optimizer in product(CURVES, ("least_squares", "gradient_descent"))
    for weighted in (False, True)
    # The paper fits ENSEMBLE by descent only; solved fully, it is underdetermined.
    if (function, optimizer) != ("ENSEMBLE", "least_squares")
]


def mean_points(runs: Sequence[Json]) -> list[Json]:
    """One point a percentage: repeated runs are averaged before any fit."""
    points = []
    for percent, size in sorted({(run["percent"], run["size"]) for run in runs}):
        each = [run["accuracy"] for run in runs if (run["percent"], run["size"]) == (percent, size)]
        points.append({"percent": percent, "size": size, "accuracy": fmean(each), "runs": each})
    return points


def _columns(points: Sequence[Json]) -> tuple[Floats, Floats]:
    sizes, accuracies = ([point[name] for point in points] for name in ("size", "accuracy"))
    return np.array(sizes, float), np.array(accuracies, float)


def _solve(
    settings: FitJob, pilots: Mapping[str, Sequence[Json]], methods: Sequence[Method]
) -> dict[Method, Fitted]:
    def points(method: Method) -> Points:
        return Points(*_columns(pilots[method.pilot]), method.weighted)

    found: dict[Method, Fitted] = {}
    for function, curve in CURVES.items():
        own = [method for method in methods if method.function == function]
        if descents := [method for method in own if method.optimizer == "gradient_descent"]:
            rate, steps = settings.descent_rate, settings.descent_steps
            fitted = gradient_descent(curve, [*map(points, descents)], rate, steps)
            found |= dict(zip(descents, fitted, strict=True))
        for method in own:
            if method not in found:
                found[method] = least_squares(curve, points(method), settings.max_evaluations)
    return found


def _described(method: Method, fitted: Fitted, test: Sequence[Json], pool_size: int) -> Json:
    """One fit's parameters, mean absolute error and forecasts; None for each if it diverged."""
    curve = CURVES[method.function]
    test_sizes, measured = _columns(test)
    with np.errstate(all="ignore"):
        # Forecasts are never clipped to [0, 1], as in the authors' code.
        error = float(np.abs(curve.value(fitted.parameters, test_sizes) - measured).mean())
        forecast = curve.value(fitted.parameters, np.arange(1, 101) * pool_size / 100)
    diverged = not np.isfinite([error, *fitted.parameters]).all()
    return {
        **method._asdict(),
        "hit_evaluation_limit": fitted.hit_evaluation_limit,
        "parameters": None if diverged else fitted.parameters.tolist(),
        "mae": None if diverged else error,
        # At 1%, 2%, ... 100%. POW4 can be undefined below its pilot's smallest size.
        "forecast": None if diverged else [float(y) if np.isfinite(y) else None for y in forecast],
    }


def _saturation(forecast: Sequence[float] | None, alpha: float, full: Json) -> Json:
    percent = saturation_percent(np.array(forecast, float), alpha) if forecast else None
    if forecast is None or percent is None:
        return {"alpha": alpha, "percent": None, "size": None, "l1": None}
    l1 = 100 * abs(full["accuracy"] - forecast[percent - 1])
    size = subset_size(percent, full["size"])
    return {"alpha": alpha, "percent": percent, "size": size, "l1": l1}


def _nearest(points: Sequence[Json], percents: Sequence[float]) -> list[Json]:
    """A table of measured accuracies need not have these very percentages."""
    found = [min(points, key=lambda point: abs(point["percent"] - each)) for each in percents]
    return [point for point in points if point in found]


def fit_all(settings: FitJob, points: Sequence[Json], methods: Sequence[Method] = METHODS) -> Json:
    """`points` are in order of size, and the last is the whole pool."""
    untested = [point for point in points if point["percent"] < settings.test_from_percent]
    pilots = {
        "pilot": [p for p in points if p["percent"] <= settings.pilot_percent],
        "large_pilot": [p for p in points if p["percent"] <= settings.large_pilot_percent],
        "sparse_pilot": _nearest(untested, settings.sparse_pilot),
    }
    test = [point for point in points if point["percent"] >= settings.test_from_percent]
    full = points[-1]
    solved = _solve(settings, pilots, methods)
    fits = {method: _described(method, solved[method], test, full["size"]) for method in methods}
    ensemble = fits[Method("pilot", "ENSEMBLE", "gradient_descent", False)]["forecast"]
    alphas = [settings.alpha, *settings.other_alphas]
    return {
        "points": points,
        "pilots": {name: [point["percent"] for point in pilot] for name, pilot in pilots.items()},
        "pilot_ends": {
            "pilot": settings.pilot_percent,
            "large_pilot": settings.large_pilot_percent,
        },
        "test_percents": [point["percent"] for point in test],
        "formulae": {name: curve.formula for name, curve in CURVES.items()},
        "fits": [*fits.values()],
        "saturation": [_saturation(ensemble, alpha, full) for alpha in alphas],
    }


def fit_runs(
    settings: FitJob, runs: Sequence[Json], given: bool, methods: Sequence[Method] = METHODS
) -> Json:
    """The content of fits.json. `given` accuracies come from a table, and not from training."""
    facts = {name: runs[0][name] for name in ("classes", "pool_size", "majority_accuracy")}
    fits = fit_all(settings, mean_points(runs), methods)
    return {"dataset": settings.dataset, "given": given, **facts, **fits}
