"""The losses of meta-training and of each alignment."""

import math

from matplotlib.figure import Figure

from lowshot.metavl.report.results import MetaVLResults
from lowshot.report.exhibit import report_figure
from lowshot.report.loss_curves import draw_losses, label_losses
from lowshot.report.style import PAGE_WIDTH

_COLUMNS = 3


@report_figure(
    "Meta-training and alignment",
    "The loss of each meta-training that this run made, and of each model's alignment. A point of "
    "a training loss is the mean since the point before it.",
    section="training",
    inputs=["meta_trainings"],
)
def training(results: MetaVLResults) -> Figure:
    models, names = results.presentation.models, results.presentation.meta_trained
    meta = dict(zip(names, results.files.get("meta_trainings", []), strict=True))
    top = 1 if meta else 0
    rows = top + math.ceil(len(models) / _COLUMNS)
    figure = Figure((PAGE_WIDTH, 0.5 + 1.6 * rows), layout="constrained")
    grid = figure.add_gridspec(rows, min(_COLUMNS, len(models)))
    if meta:
        places = grid[0, :].subgridspec(1, len(meta))
        for place, (name, metrics) in enumerate(meta.items()):
            draw_losses(figure.add_subplot(places[place]), f"Meta-training: {name}", metrics)
    first = None
    for place, model in enumerate(models):
        axes = figure.add_subplot(grid[top + place // _COLUMNS, place % _COLUMNS], sharey=first)
        draw_losses(axes, f"Alignment: {model.label}", results.alignments[model.key])
        first = first or axes
    label_losses(figure, "a token")
    return figure
