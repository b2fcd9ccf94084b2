"""Accuracy by the number of shots."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lowshot.report.metavl_results import SCORER_LABELS, MetaVLResults
from lowshot.report.presentation import NOT_JUDGED
from lowshot.report.style import BLUE, GREEN, GREY, INK, ORANGE, PAGE_WIDTH, PURPLE, RED, SKY

_LINES = [
    (RED, "s-"),
    (ORANGE, "D--"),
    (BLUE, "o-"),
    (SKY, "^--"),
    (GREEN, "v-."),
    (PURPLE, "P:"),
    (INK, "X:"),
]
# In shots: moves the models apart, so that their intervals do not hide each other.
_SPREAD = 0.06


def _automatic(axes: Axes, results: MetaVLResults, dataset: str) -> None:
    models, scorer = results.swept_models(), results.presentation.scorer
    for place, (model, (colour, line)) in enumerate(zip(models, cycle(_LINES))):
        shots = results.shots(model.key)
        entries = [e for n in shots if (e := results.score(model.key, dataset, n, scorer))]
        x = np.array(shots) + _SPREAD * (place - (len(models) - 1) / 2)
        y, low, high = ([100 * e[name] for e in entries] for name in ("accuracy", "low", "high"))
        axes.vlines(x, low, high, color=colour, linewidth=0.7, alpha=0.7)
        axes.plot(x, y, line, color=colour, markersize=3.5, label=model.label)
    axes.set_xticks(sorted({shots for model in models for shots in results.shots(model.key)}))
    axes.set_xlabel("Shots")
    axes.set_ylim(bottom=0)


def draw(results: MetaVLResults) -> Figure:
    datasets = results.presentation.datasets
    figure = Figure((PAGE_WIDTH, 3.3), layout="constrained")
    automatic, human = figure.subplots(2, len(datasets), squeeze=False, height_ratios=[5, 1])
    for dataset, axes, unjudged in zip(datasets, automatic, human, strict=True):
        questions = results.questions[dataset.key]
        axes.set_title(f"{dataset.label} ({questions:,} questions)", weight="bold")
        _automatic(axes, results, dataset.key)
        unjudged.set(xticks=[], yticks=[], facecolor="#F2F2F2")
        unjudged.spines[:].set_visible(False)
        unjudged.text(0.5, 0.5, NOT_JUDGED, ha="center", va="center", color=GREY)
    rule = SCORER_LABELS[results.presentation.scorer]
    automatic[0].set_ylabel(f"Accuracy (%), {rule}\nwith 95% intervals")
    human[0].set_ylabel("Human")
    figure.legend(*automatic[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure
