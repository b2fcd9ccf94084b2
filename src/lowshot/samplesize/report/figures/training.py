"""The losses of a few classifiers of each dataset."""

from matplotlib.figure import Figure

from lowshot.report.exhibit import report_figure
from lowshot.report.loss_curves import draw_losses, label_losses
from lowshot.report.results import label_of
from lowshot.report.style import PAGE_WIDTH
from lowshot.samplesize.report.results import SampleSizeResults


@report_figure(
    "Classifiers",
    "The losses of three classifiers of each dataset, with the first seed: at the smallest size, "
    "at the end of the pilot, and on the whole pool.",
    section="training",
    inputs=["classifiers"],
    when="trained",
)
def training(results: SampleSizeResults) -> Figure:
    trained = results.presentation.trained
    figure = Figure((PAGE_WIDTH, 0.5 + 1.35 * len(trained)), layout="constrained")
    columns = len(results.classifiers(trained[0]))
    grid = figure.subplots(len(trained), columns, squeeze=False, sharey="row")
    for dataset, row in zip(trained, grid, strict=True):
        label = label_of(results.presentation.datasets, dataset)
        for axes, metrics in zip(row, results.classifiers(dataset), strict=True):
            title = f"{label}, {metrics['percent']:g}%: {metrics['size']:,} examples"
            draw_losses(axes, title, metrics)
    label_losses(figure, "an example")
    return figure
