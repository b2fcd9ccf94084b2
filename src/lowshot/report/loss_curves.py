"""One training's losses, by step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from lowshot.core.files import Json
from lowshot.report.style import BLUE, INK, SKY, wrapped

_TRAINING: Json = {"color": SKY, "linewidth": 0.9, "label": "training"}
_VALIDATION: Json = {"color": BLUE, "marker": "o", "markersize": 2.5, "label": "validation"}
_KEPT: Json = {"color": INK, "linestyle": ":", "linewidth": 1, "label": "weights kept"}
_MOST_MARKERS = 30
_TITLE_INCHES, _TITLE_SIZE = 2, 7.5


def draw_losses(axes: Axes, title: str, metrics: Mapping[str, Any]) -> None:
    for style, key in ((_TRAINING, "training_loss"), (_VALIDATION, "validation_loss")):
        steps, losses = np.reshape(metrics[key], (-1, 2)).T
        axes.plot(steps, losses, markevery=1 + len(steps) // _MOST_MARKERS, **style)
    axes.axvline(metrics["kept_step"], **_KEPT)
    axes.set_title("\n".join(wrapped(title, _TITLE_INCHES, _TITLE_SIZE, 2)), size=_TITLE_SIZE)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def label_losses(figure: Figure, unit: str) -> None:
    figure.supxlabel("Optimiser steps", size=7.5)
    figure.supylabel(f"Cross-entropy, in nats {unit}", size=7.5)
    handles = [Line2D([], [], **style) for style in (_TRAINING, _VALIDATION, _KEPT)]
    figure.legend(handles=handles, loc="outside upper center", ncols=3)
