"""Accuracy by the number of shots."""

from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lowshot.core.formats import Estimate
from lowshot.metavl.report.results import SCORER_LABELS, MetaVLResults
from lowshot.report.exhibit import report_figure
from lowshot.report.lines import draw_lines
from lowshot.report.results import NOT_JUDGED
from lowshot.report.style import GREY, PAGE_WIDTH


def _lines(
    axes: Axes, results: MetaVLResults, estimate: Callable[[str, int], Estimate | None]
) -> None:
    shots = {model: results.shots(model.key) for model in results.swept_models()}
    draw_lines(axes, [(m.label, {n: estimate(m.key, n) for n in shots[m]}) for m in shots])
    axes.set_xlabel("Shots")


def _automatic(axes: Axes, results: MetaVLResults, dataset: str) -> None:
    scorer = results.leading(dataset)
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
    rules = [SCORER_LABELS[results.leading(dataset.key)] for dataset in datasets]
    for axes, rule, to_its_left in zip(automatic, rules, [None, *rules], strict=False):
        if rule != to_its_left:
            axes.set_ylabel(f"Accuracy (%), {rule}\nwith 95% intervals")
    human[0].set_ylabel("Accuracy (%), judged by people\nwith 95% intervals" if judged else "Human")
    figure.legend(*automatic[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure
