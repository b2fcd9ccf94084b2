"""The forecaster and its interval beside the paper's four functions, for every dataset."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lowshot.report.exhibit import report_figure
from lowshot.report.style import COLUMN_WIDTH, GREEN
from lowshot.samplesize.curves.formats import FitsFile
from lowshot.samplesize.report.curve_panels import draw_panel, legend_below
from lowshot.samplesize.report.results import SampleSizeResults


def _forecaster(axes: Axes, file: FitsFile) -> None:
    own = file["forecaster"]["pilot"]
    size, score, low, high = (
        100 * np.array(own["curve"][name]) for name in ("size", "score", "low", "high")
    )
    percents = size / file["pool_size"]
    label = f"Forecaster: {100 * own['mae']:.2f}"
    axes.plot(percents, score, color=GREEN, linewidth=2.4, label=label)
    axes.fill_between(percents, low, high, color=GREEN, alpha=0.15, lw=0, label="its 90% interval")
    bottom, top = axes.get_ylim()
    axes.set_ylim(min(bottom, low.min() - 1), max(top, high.max() + 1))


@report_figure(
    "The forecaster's curves",
    "The forecaster of lowshot, with its 90% interval, beside the paper's four functions. All are "
    "fitted to the same pilot.",
)
def forecaster_curves(results: SampleSizeResults) -> Figure:
    columns = min(2, len(results.datasets))
    rows = math.ceil(len(results.datasets) / columns)
    figure = Figure((COLUMN_WIDTH * columns, 3.7 * rows), layout="constrained")
    for place, (dataset, file) in enumerate(results.datasets.items(), start=1):
        axes = figure.add_subplot(rows, columns, place)
        draw_panel(axes, results, dataset)
        _forecaster(axes, file)
        legend_below(axes, file)
    return figure
