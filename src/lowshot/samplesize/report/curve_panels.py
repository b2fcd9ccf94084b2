"""Measured accuracies with the four fitted curves, for the sample-size paper's figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lowshot.report.results import label_of
from lowshot.report.style import BLUE, COLUMN_WIDTH, GREY, INK, ORANGE, PURPLE, RED, SKY
from lowshot.samplesize.curves.formats import FitsFile
from lowshot.samplesize.report.results import SampleSizeResults

# An added function is grey, with more dots between its dashes than the one before it.
_LINES: dict[str, tuple[str, Any]] = {
    "EXP": (RED, ":"),
    "INVERSE": (SKY, "--"),
    "POW4": (PURPLE, "-."),
    "ENSEMBLE": (INK, "-"),
}


def _points(axes: Axes, file: FitsFile) -> None:
    pilot, test = file["pilots"]["pilot"], file["test_percents"]
    unused = [p["percent"] for p in file["points"] if p["percent"] not in [*pilot, *test]]
    for label, percents, colour, marker in (
        ("fitted on", pilot, BLUE, "o"),
        ("not used", unused, GREY, "^"),
        ("tested on", test, ORANGE, "s"),
    ):
        points = [point for point in file["points"] if point["percent"] in percents]
        at = [point["percent"] for point in points]
        lows, highs = ([100 * end(point["runs"]) for point in points] for end in (min, max))
        axes.vlines(at, lows, highs, color=colour, linewidth=0.7, zorder=3)
        means = [100 * point["accuracy"] for point in points]
        axes.scatter(at, means, 11, colour, marker=marker, label=label, zorder=4, lw=0)


def _curves(axes: Axes, results: SampleSizeResults, dataset: str) -> None:
    fits = results.as_drawn(dataset, "pilot", results.single_functions)
    for place, (function, fit) in enumerate(fits.items()):
        colour, line = _LINES.get(function, (GREY, (0, (5, 1, *[1, 1] * (place - 1)))))
        if fit["mae"] is None:
            axes.plot([], [], ls=line, color=colour, label=f"{function}: diverged")
        else:
            forecast = 100 * np.array(fit["forecast"], float)
            label = f"{function}: {100 * fit['mae']:.2f}"
            axes.plot(range(1, 101), forecast, ls=line, color=colour, label=label)


def draw_panel(axes: Axes, results: SampleSizeResults, dataset: str) -> None:
    axes.set_title(label_of(results.presentation.datasets, dataset), loc="left", weight="bold")
    if dataset not in results.datasets:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "This dataset was not run.", ha="center", color=GREY)
        return
    file = results.datasets[dataset]
    _curves(axes, results, dataset)
    _points(axes, file)
    if file["majority_accuracy"] is not None:
        axes.set_title(f"majority class: {file['majority_accuracy']:.1%}", loc="right", size=7)
    measured = [100 * run for point in file["points"] for run in point["runs"]]
    span = max(max(measured) - min(measured), 5)
    # Room above the points for forecasts that overshoot; wilder ones leave the panel.
    axes.set_ylim(max(0, min(measured) - 0.08 * span), min(102, max(measured) + 0.45 * span))
    axes.set(xlim=(-1, 102), ylabel="Test accuracy (%)")
    axes.set_xlabel(f"Training data (% of {file['pool_size']:,} examples)")


def legend_below(axes: Axes, file: FitsFile) -> None:
    seeds = max(len(point["runs"]) for point in file["points"])
    bars = "\nBars: range of the seeds" if seeds > 1 else ""
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.2),
        ncols=2,
        title=f"Beside each curve: mean absolute error, in points{bars}",
        title_fontsize=6.5,
    )


def curve_panels(results: SampleSizeResults, datasets: Sequence[str]) -> Figure:
    figure = Figure((COLUMN_WIDTH * len(datasets), 3.6), layout="constrained")
    panels = figure.subplots(1, len(datasets), squeeze=False)[0]
    for axes, dataset in zip(panels, datasets, strict=True):
        draw_panel(axes, results, dataset)
        if dataset in results.datasets:
            legend_below(axes, results.datasets[dataset])
    return figure
