"""Estimates with their intervals, a row each."""

from collections.abc import Iterable, Mapping, Sequence

from matplotlib.axes import Axes

from lowshot.report.chart import Chart, points
from lowshot.report.estimates import in_percent
from lowshot.report.lines import Series
from lowshot.report.style import ink, wrapped

_FILLED = 0.6  # of the space between rows
_WIDEST_LABEL, _LINE_HEIGHT, _SERIES_HEIGHT = 1.9, 0.115, 0.09


def row_label(chart: Chart, text: str) -> str:
    width = min(_WIDEST_LABEL * chart.scale, 0.42 * chart.get_figwidth())
    return "\n".join(wrapped(text, width, points("ytick.labelsize"), 4))


def forest_height(chart: Chart, labels: Iterable[str], series: int) -> float:
    lines = [label.count("\n") + 1 for label in labels]
    tallest = max(_LINE_HEIGHT * chart.scale * max(lines), _SERIES_HEIGHT * series)
    return len(lines) * (tallest + 0.08)


def forest(
    chart: Chart, axes: Axes, name: str, labels: Mapping[str, str], series: Sequence[Series]
) -> None:
    """`labels` and each one's estimates go by the rows' keys, whose column in the CSV is `name`."""
    for place, (mark, estimates, about) in enumerate(series):
        shift = _FILLED * ((place + 0.5) / len(series) - 0.5)
        for row, key in enumerate(labels):
            if estimate := estimates.get(key):
                mean, low, high = in_percent(estimate)
                axes.hlines(row + shift, low, high, color=mark.style["color"], linewidth=1)
                axes.plot(mean, row + shift, **mark.style)
                chart.record(mean, low, high, **about, **{name: key})
    axes.axvline(0, color=ink(), linewidth=0.6, zorder=1)
    axes.set_yticks(range(len(labels)), labels.values())
    for label in axes.get_yticklabels():  # `forest_height` knows nothing of a font's own spacing
        label.set_linespacing(1.15)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
