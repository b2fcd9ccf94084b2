"""Estimates with their intervals, a line for each series."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from lowshot.core.formats import Estimate
from lowshot.report.estimates import in_percent
from lowshot.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, SKY, in_legend

# Colour, marker and line, and the marker's fill: in grey, the baselines are the hollow ones.
_LINES = [
    (RED, "s-", "white"),
    (ORANGE, "D--", "white"),
    (BLUE, "o-", BLUE),
    (SKY, "^--", SKY),
    (GREEN, "v-.", "white"),
    (PURPLE, "P:", PURPLE),
    (INK, "X:", INK),
    (GREY, "<:", "white"),
    (GREEN, ">--", GREEN),
    (PURPLE, "p-.", "white"),
]
# Moves the lines apart, so that their intervals do not hide each other.
_SPREAD = 0.06


def draw_lines(axes: Axes, series: Sequence[tuple[str, Mapping[int, Estimate | None]]]) -> None:
    """Each has a label, and an estimate or None at some whole numbers."""
    for place, ((label, estimates), (colour, line, fill)) in enumerate(zip(series, cycle(_LINES))):
        if known := {count: found for count, found in estimates.items() if found}:
            x = np.array([*known]) + _SPREAD * (place - (len(series) - 1) / 2)
            y, low, high = zip(*map(in_percent, known.values()), strict=True)
            axes.vlines(x, low, high, color=colour, linewidth=0.7, alpha=0.7)
            axes.plot(x, y, line, color=colour, mfc=fill, markersize=4, label=in_legend(label))
    counts = sorted({count for _, estimates in series for count in estimates})
    if not counts:
        return
    margin = max(0.3, _SPREAD * (len(series) + 2) / 2)
    axes.set(xticks=counts, xlim=(counts[0] - margin, counts[-1] + margin))
