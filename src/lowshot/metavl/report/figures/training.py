"""The losses of meta-training and of each alignment."""

from lowshot.metavl.report.marks import PAPERS_MARKS, marks_of, model_keys, shown
from lowshot.metavl.report.results import MetaVLResults
from lowshot.report.chart import Chart
from lowshot.report.exhibit import report_figure
from lowshot.report.loss_curves import PLAIN, draw_losses, finish_losses

_PANEL_WIDTH, _PANEL_HEIGHT = 1.3, 0.85


@report_figure(
    "Meta-training and alignment",
    "The loss of each meta-training that this run made, and of each model's alignment. A point of "
    "a training loss is the mean since the point before it.",
    section="training",
    inputs=["meta_trainings"],
    models=model_keys,
    series=PAPERS_MARKS,
)
def training(results: MetaVLResults) -> Chart:
    chart, presentation = Chart(), results.presentation
    models, marks = shown(presentation.models), marks_of(presentation.models)
    meta = [*zip(presentation.meta_trained, results.files.get("meta_trainings", []), strict=True)]
    panels = chart.panels(len(meta) + len(models), chart.across(_PANEL_WIDTH), _PANEL_HEIGHT)
    for axes, (name, metrics) in zip(panels, meta, strict=False):
        title = f"Meta-training: {name}"
        draw_losses(chart, axes, title, metrics, PLAIN, stage="meta_train", model=name)
    for axes, model in zip(panels[len(meta) :], models, strict=True):
        if axes is not panels[len(meta)]:
            axes.sharey(panels[len(meta)])
        title, metrics = f"Alignment: {model.label}", results.alignments[model.key]
        draw_losses(chart, axes, title, metrics, marks[model.key], stage="align", model=model.key)
    return finish_losses(chart, "a token", PLAIN)
