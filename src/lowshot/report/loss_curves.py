"""One training's losses, by step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from lowshot.report.chart import Chart, key
from lowshot.report.style import Mark

PLAIN = Mark(marker=".")
_FAINT: dict[str, Any] = {"marker": "", "linewidth": 0.9, "alpha": 0.45}
_KEPT = Mark(line=":")
_MOST_MARKERS = 12


def draw_losses(
    chart: Chart, axes: Axes, title: str, metrics: Mapping[str, Any], mark: Mark, **about: Any
) -> None:
    for series, style in (("training", _FAINT), ("validation", {})):
        steps, losses = np.reshape(metrics[f"{series}_loss"], (-1, 2)).T
        style = mark._replace(line="-").style | style
        every = 1 + len(steps) // _MOST_MARKERS
        axes.plot(steps, losses, markevery=every, clip_on=False, **style)
        for step, loss in metrics[f"{series}_loss"]:
            chart.record(loss, **about, series=series, step=step)
    axes.axvline(metrics["kept_step"], linewidth=1, **_KEPT.style)
    chart.record(None, **about, series="weights kept", step=metrics["kept_step"])
    axes.set_title(title, size="medium")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def finish_losses(chart: Chart, unit: str, mark: Mark) -> Chart:
    keys = [key("training", mark, **_FAINT), key("validation", mark), key("weights kept", _KEPT)]
    chart.explain(keys)
    return chart.finish("Optimiser steps", f"Cross-entropy, in nats {unit}")
