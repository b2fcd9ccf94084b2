"""What each condition changes."""

from matplotlib.figure import Figure

from lowshot.metavl.evidence.results import EvidenceResults
from lowshot.metavl.report.results import SCORER_LABELS, shown_scorers
from lowshot.report.exhibit import report_figure
from lowshot.report.forest import forest
from lowshot.report.style import PAGE_WIDTH

_ROW_INCHES = 0.27


@report_figure(
    "What each condition changes",
    "The change in accuracy from the standard condition, paired by question.",
    inputs=["standard", "conditions"],
)
def changes(results: EvidenceResults) -> Figure:
    conditions, matrix = results.presentation.conditions, results.matrix()
    scorers = shown_scorers(results.leading())
    datasets = [*dict.fromkeys(dataset for dataset, _, _ in matrix)]
    height = 0.7 + len(scorers) * (0.5 + _ROW_INCHES * len(conditions))
    figure = Figure((PAGE_WIDTH, height), layout="constrained")
    grid = figure.subplots(len(scorers), len(datasets), squeeze=False, sharey=True)
    for scorer, row in zip(scorers, grid, strict=True):
        for dataset, axes in zip(datasets, row, strict=True):
            if scorer != "vqa" and scorer not in results.scorers[dataset.key]:
                axes.set_axis_off()
                continue
            series = {
                f"{model.label}, {shots}-shot": [
                    results.runs[model.key, dataset.key, shots, condition.key]["changes"][scorer]
                    for condition in conditions
                ]
                for each, model, shots in matrix
                if each == dataset
            }
            forest(axes, [condition.label for condition in conditions], series)
            axes.set_title(f"{dataset.label}\n{SCORER_LABELS[scorer]}", weight="bold")
    figure.supxlabel("Change from the standard condition, in points, with 95% intervals", size=7.5)
    figure.legend(*grid[-1, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure
