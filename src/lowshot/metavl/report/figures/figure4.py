"""Accuracy by the number of shots."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lowshot.core.formats import Estimate
from lowshot.metavl.report.results import SCORER_LABELS, MetaVLResults
from lowshot.report.estimates import in_percent
from lowshot.report.exhibit import report_figure
from lowshot.report.results import NOT_JUDGED
from lowshot.report.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PAGE_WIDTH,
    PURPLE,
    RED,
    SKY,
    in_legend,
)

# Colour, marker and line, and the marker's fill: in grey, the baselines are the hollow ones.
_LINES = [
    (RED, "s-", "white"),
    (ORANGE, "D--", "white"),
    (BLUE, "o-", BLUE),
    (SKY, "^--", SKY),
    (GREEN, "v-.", "white"),
    (PURPLE, "P:", PURPLE),
    (INK, "X:", INK),
]
# In shots: moves the models apart, so that their intervals do not hide each other.
_SPREAD = 0.06


def _lines(
    axes: Axes, results: MetaVLResults, estimate: Callable[[str, int], Estimate | None]
) -> None:
    models = results.swept_models()
    for place, (model, (colour, line, fill)) in enumerate(zip(models, cycle(_LINES))):
        known = {n: found for n in results.shots(model.key) if (found := estimate(model.key, n))}
        if known:
            x = np.array([*known]) + _SPREAD * (place - (len(models) - 1) / 2)
            y, low, high = zip(*map(in_percent, known.values()), strict=True)
            axes.vlines(x, low, high, color=colour, linewidth=0.7, alpha=0.7)
            axes.plot(
                x, y, line, color=colour, mfc=fill, markersize=4, label=in_legend(model.label)
            )
    counts = sorted({shots for model in models for shots in results.shots(model.key)})
    axes.set(xticks=counts, xlim=(counts[0] - 0.3, counts[-1] + 0.3), xlabel="Shots")


def _automatic(axes: Axes, results: MetaVLResults, dataset: str) -> None:
    scorer = results.presentation.scorer
    _lines(axes, results, lambda model, shots: results.score(model, dataset, shots, scorer))
    floor = 100 * results.floors["datasets"][dataset][scorer]["constant"]["mean"]
    axes.axhline(floor, color=GREY, linestyle=":", linewidth=1, label="best constant answer")
    axes.set_ylim(0, max(axes.get_ylim()[1], 1.08 * floor))


def _human(axes: Axes, results: MetaVLResults, dataset: str) -> None:
    _lines(axes, results, lambda model, shots: results.judged(model, dataset, shots))
    axes.set_ylim(bottom=0)
    if not axes.lines:
        axes.set(xticks=[], yticks=[], xlabel="", facecolor="#F2F2F2")
        axes.spines[:].set_visible(False)
        axes.text(
            0.5, 0.5, NOT_JUDGED, color=GREY, ha="center", va="center", transform=axes.transAxes
        )


@report_figure(
    "Figure 4. Accuracy by shots",
    "The numbers of Table 2 with their 95% intervals: automatic scores above, and people's below. "
    "The dotted line is the best constant answer, which needs no model.",
    section="paper",
)
def figure4(results: MetaVLResults) -> Figure:
    datasets, swept = results.presentation.datasets, {m.key for m in results.swept_models()}
    judged = any(cell["model"] in swept for cell in results.human["cells"])
    figure = Figure((PAGE_WIDTH, 5 if judged else 3.3), layout="constrained")
    heights = [5, 5 if judged else 1]
    automatic, human = figure.subplots(2, len(datasets), squeeze=False, height_ratios=heights)
    for dataset, upper, lower in zip(datasets, automatic, human, strict=True):
        questions = results.questions[dataset.key]
        upper.set_title(f"{dataset.label} ({questions:,} questions)", weight="bold")
        _automatic(upper, results, dataset.key)
        _human(lower, results, dataset.key)
    rule = SCORER_LABELS[results.presentation.scorer]
    automatic[0].set_ylabel(f"Accuracy (%), {rule}\nwith 95% intervals")
    human[0].set_ylabel("Accuracy (%), judged by people\nwith 95% intervals" if judged else "Human")
    figure.legend(*automatic[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure
