"""Refitting the accuracies that the authors published."""

import csv
from pathlib import Path

from lowshot.core.files import write_json
from lowshot.samplesize.curves.accuracies import read_accuracies
from lowshot.samplesize.curves.fits import METHODS, Method, fit_runs
from lowshot.samplesize.settings import FitJob


def _in_the_paper(method: Method) -> bool:
    """Only these are refitted: POW4's other fits would take most of the time."""
    if method.function == "ENSEMBLE":
        return method.pilot != "sparse_pilot" and not method.weighted
    as_drawn = Method("pilot", method.function, "least_squares", weighted=True)
    return method.pilot == "sparse_pilot" or method == as_drawn


def fit_published(settings: FitJob, accuracies: Path, tables: Path, output: Path) -> None:
    """The fits, and beside them the dataset's cells of the paper's `tables`, as printed."""
    runs = read_accuracies(accuracies, settings)
    fits = fit_runs(settings, runs, given=True, methods=[*filter(_in_the_paper, METHODS)])
    with tables.open(encoding="utf-8", newline="") as file:
        fits["printed"] = [
            cell
            for cell in csv.DictReader(file)
            if cell["paper"] == "samplesize" and settings.dataset in cell["row"].split("/")
        ]
    write_json(output, fits)
