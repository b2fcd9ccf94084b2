"""Naming accuracy by the number of shots."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lowshot.core.formats import Estimate
from lowshot.metavl.naming.formats import STANDARD
from lowshot.metavl.naming.report.results import CONDITION_LABELS, NO_EPISODES, NamingResults
from lowshot.report.exhibit import report_figure
from lowshot.report.lines import draw_lines
from lowshot.report.results import label_of
from lowshot.report.sheet import Sheet
from lowshot.report.style import GREY, PAGE_WIDTH

_PANEL_INCHES = 2.5
Series = dict[str, tuple[str, str]]  # a line's label -> its model and condition


def _panel(axes: Axes, results: NamingResults, dataset: str, ways: int, series: Series) -> None:
    def accuracies(model: str, condition: str) -> dict[int, Estimate]:
        cells = results.by_shots(model, dataset, ways, condition)
        return {shots: cell["accuracy"] for shots, cell in cells.items()}

    draw_lines(axes, [(label, accuracies(*each)) for label, each in series.items()])
    axes.axhline(100 / ways, color=GREY, linestyle=":", linewidth=1, label="chance")
    axes.set(xlabel="Shots for each class", ylim=(0, 100))


def _figure(results: NamingResults, series: Series, measure: str) -> Figure:
    if not (tasks := results.tasks()):
        sheet = Sheet()
        return sheet.finish(sheet.note(0, NO_EPISODES))
    datasets = [*dict.fromkeys(dataset for dataset, _ in tasks)]
    counts = sorted({ways for _, ways in tasks})
    height = _PANEL_INCHES * len(datasets) + 0.3 + 0.06 * len(series)
    figure = Figure((PAGE_WIDTH, height), layout="constrained")
    grid = figure.add_gridspec(len(datasets), len(counts))
    for dataset, ways in tasks:
        axes = figure.add_subplot(grid[datasets.index(dataset), counts.index(ways)])
        _panel(axes, results, dataset.key, ways, series)
        axes.set_title(f"{dataset.label}, {ways}-way", weight="bold")
        if ways == counts[0]:
            axes.set_ylabel(f"{measure} (%)\nwith 95% intervals")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


@report_figure(
    "Learning invented names",
    "How often each model gives a new image the invented name that its shots gave that class.",
)
def accuracy(results: NamingResults) -> Figure:
    series = {model.label: (model.key, STANDARD) for model in results.presentation.models}
    return _figure(results, series, "Invented names: accuracy")


@report_figure(
    "Naming under controls",
    "One model, when the query is another image, when the classes have each other's real names, "
    "and when a text stands in for each image. With another image it should be at chance.",
)
def controls(results: NamingResults) -> Figure:
    model = results.presentation.featured_model
    series = {label: (model, condition) for condition, label in CONDITION_LABELS.items()}
    return _figure(results, series, f"{label_of(results.presentation.models, model)}: accuracy")
