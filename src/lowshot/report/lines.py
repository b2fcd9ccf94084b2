"""Estimates with their intervals, a line for each series."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from lowshot.core.files import Json
from lowshot.core.formats import Estimate
from lowshot.report.chart import Chart
from lowshot.report.estimates import in_percent
from lowshot.report.style import GREY, Mark

LEVEL = Mark(GREY, line=":")  # of a floor, or of chance
# Moves the lines apart, so that their intervals do not hide each other.
_SPREAD = 0.06


class Series(NamedTuple):
    mark: Mark
    estimates: Mapping[Any, Estimate | None]  # by their places in the panel
    about: Json  # for the figure's CSV file


def draw_lines(chart: Chart, axes: Axes, series: Sequence[Series]) -> None:
    """Each has estimates by the number of shots."""
    for place, (mark, estimates, about) in enumerate(series):
        if known := {shots: in_percent(found) for shots, found in estimates.items() if found}:
            x = np.array([*known]) + _SPREAD * (place - (len(series) - 1) / 2)
            y, low, high = zip(*known.values(), strict=True)
            axes.vlines(x, low, high, color=mark.style["color"], linewidth=0.7, alpha=0.7)
            axes.plot(x, y, clip_on=False, **mark.style)  # a marker at an edge stays whole
            for shots, numbers in known.items():
                chart.record(*numbers, **about, shots=shots)
    if counts := sorted({shots for each in series for shots in each.estimates}):
        margin = max(0.3, _SPREAD * (len(series) + 2) / 2)
        axes.set(xticks=counts, xlim=(counts[0] - margin, counts[-1] + margin))


def draw_level(chart: Chart, axes: Axes, percent: float, **about: Any) -> None:
    axes.axhline(percent, linewidth=1, **LEVEL.style)
    chart.record(percent, **about)
