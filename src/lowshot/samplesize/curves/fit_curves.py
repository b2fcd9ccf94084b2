"""Fitting one of the run's own curves, by the paper's methods and by the forecaster."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from lowshot.core.files import read_json, write_json
from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.pilot import Pilot, means_by_size
from lowshot.samplesize.classifier.formats import ClassifierMetrics
from lowshot.samplesize.curves.accuracies import read_accuracies
from lowshot.samplesize.curves.fits import fit_runs
from lowshot.samplesize.curves.formats import FitsFile, ForecasterFit
from lowshot.samplesize.settings import FitJob


def forecast_from(fits: FitsFile, pilot: str) -> ForecasterFit:
    """The forecaster, on the points that the paper's functions are fitted to and tested on."""
    seen, tested = (
        [point for point in fits["points"] if point["percent"] in percents]
        for percents in (fits["pilots"][pilot], fits["test_percents"])
    )
    sizes, means = np.array([(point["size"], point["accuracy"]) for point in seen]).T
    fitted = Forecast(Pilot(*means_by_size(sizes, means)), fits["majority_accuracy"])
    measured = np.array([point["accuracy"] for point in tested])
    at = fitted.columns([point["size"] for point in tested])
    onward = fitted.columns(np.linspace(seen[-1]["size"], fits["pool_size"], 100))
    return {
        "mae": float(np.abs(at["score"] - measured).mean()),
        "last_value_mae": float(np.abs(seen[-1]["accuracy"] - measured).mean()),
        "covered": int(np.sum((at["low"] <= measured) & (measured <= at["high"]))),
        "width": float(np.mean(at["high"] - at["low"])),
        "warnings": fitted.warnings,
        "curve": {name: values.tolist() for name, values in onward.items()},
    }


def fit_curves(settings: FitJob, metrics: Sequence[Path], table: Path | None, output: Path) -> None:
    """From the classifiers' `metrics`, or else from a `table` of measured accuracies."""
    trained = [cast(ClassifierMetrics, read_json(path)) for path in metrics]
    fits = fit_runs(settings, read_accuracies(table, settings) if table else trained, bool(table))
    fits["forecaster"] = {pilot: forecast_from(fits, pilot) for pilot in fits["pilot_ends"]}
    write_json(output, fits)
