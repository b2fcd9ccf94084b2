"""Estimates with their intervals, a row each."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from matplotlib.axes import Axes

from lowshot.core.formats import Estimate
from lowshot.report.estimates import in_percent
from lowshot.report.style import BLUE, GREEN, INK, ORANGE, PURPLE, RED, in_legend, wrapped

_MARKS = [(RED, "s"), (BLUE, "o"), (GREEN, "^"), (ORANGE, "D"), (PURPLE, "v")]
_ROW_HEIGHT = 0.6  # of the space between rows
_LABEL_INCHES, _LABEL_SIZE = 1.9, 7.5


def forest(
    axes: Axes, labels: Sequence[str], series: Mapping[str, Sequence[Estimate | None]]
) -> None:
    """Each of `series` has an estimate, or None, for each of `labels`."""
    for place, ((name, estimates), (colour, marker)) in enumerate(
        zip(series.items(), cycle(_MARKS))
    ):
        shift = _ROW_HEIGHT * ((place + 0.5) / len(series) - 0.5)
        axes.plot([], [], marker, color=colour, markersize=3.5, label=in_legend(name))
        for row, estimate in enumerate(estimates):
            if estimate:
                mean, low, high = in_percent(estimate)
                axes.hlines(row + shift, low, high, color=colour, linewidth=1)
                axes.plot(mean, row + shift, marker, color=colour, markersize=3.5)
    axes.axvline(0, color=INK, linewidth=0.6, zorder=1)
    lines = ["\n".join(wrapped(label, _LABEL_INCHES, _LABEL_SIZE, 3)) for label in labels]
    axes.set_yticks(range(len(labels)), lines)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
