"""A pilot's scores with their forecast and its interval."""

import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from lowshot.core.errors import LowshotError
from lowshot.core.files import atomic
from lowshot.report.style import BLUE, GREEN, GREY, INK, RC, RED, wrapped

MAX_PANELS = 12
_COLUMNS, _PANEL_WIDTH, _PANEL_HEIGHT = 3, 4.2, 2.9
_SUFFIXES = (".png", ".pdf", ".svg")


class Panel(NamedTuple):
    title: str
    sizes: Sequence[float]
    scores: Sequence[float]
    curve: Mapping[str, Sequence[float]]  # `size`, `score`, `low` and `high`


def draw_forecast(axes: Axes, panel: Panel, target: float | None, chance: float | None) -> None:
    """Scores are from 0 to 1, one a run. The caller adds the title and the legend."""
    _, sizes, scores, curve = panel
    band = curve["size"], curve["low"], curve["high"]
    axes.fill_between(*band, color=GREEN, alpha=0.2, lw=0, label="90% interval")
    axes.plot(curve["size"], curve["score"], color=GREEN, label="forecast")
    axes.scatter(sizes, scores, 11, BLUE, label="measured", zorder=4, lw=0)
    for name, level, colour, line in (("target", target, RED, "--"), ("chance", chance, GREY, ":")):
        if level is not None:
            axes.axhline(level, color=colour, linestyle=line, linewidth=0.9, label=name)
    axes.axvline(max(sizes), color=INK, linewidth=0.4)
    bottom, top = axes.get_ylim()
    axes.set(xscale="log", xlabel="Labelled examples", ylabel="Score")
    axes.set_ylim(max(bottom, -0.01), min(top, 1.01))
    # The default labels of a log axis are formulas, which the figures' style turns off.
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_panels(panels: Sequence[Panel], target: float | None, chance: float | None) -> Figure:
    columns, rows = min(len(panels), _COLUMNS), math.ceil(len(panels) / _COLUMNS)
    figure = Figure((_PANEL_WIDTH * columns, _PANEL_HEIGHT * rows + 0.3), layout="constrained")
    for place, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, place)
        draw_forecast(axes, panel, target, chance)
        axes.set_title(wrapped(panel.title, _PANEL_WIDTH - 0.8, 9, 1)[0], loc="left", weight="bold")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, columnspacing=1
    )
    return figure


def save_forecasts(
    path: Path, panels: Sequence[Panel], target: float | None, chance: float | None
) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise LowshotError(f"cannot draw {path}. End its name in {', '.join(_SUFFIXES)}.")
    try:
        with mpl.rc_context(RC), warnings.catch_warnings(), atomic(path) as partial:
            warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
            _draw_panels(panels, target, chance).savefig(partial, dpi=200)
    except OSError as error:
        raise LowshotError(
            f"cannot write {path} ({error.strerror}). Choose another place."
        ) from error
