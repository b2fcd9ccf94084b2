"""Accuracy by the number of shots."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest

from matplotlib.axes import Axes

from lowshot.core.formats import Estimate
from lowshot.metavl.report.marks import PAPERS_MARKS, marks_of, model_keys, shown
from lowshot.metavl.report.results import SCORER_LABELS, MetaVLResults
from lowshot.report.chart import Chart, key, show_empty
from lowshot.report.exhibit import report_figure
from lowshot.report.lines import LEVEL, Series, draw_level, draw_lines
from lowshot.report.results import NOT_JUDGED, Labelled

_FLOOR, _HUMAN = "best constant answer", "human"
_PANEL_WIDTH, _PAIRED_WIDTH = 1.55, 1.3


def _models(results: MetaVLResults) -> list[Labelled]:
    return shown(results.presentation.models, results.swept_models())


def _lines(chart: Chart, axes: Axes, results: MetaVLResults, dataset: str, scorer: str) -> None:
    estimate: Callable[[str, str, int], Estimate | None]
    estimate = results.judged if scorer == _HUMAN else partial(results.score, scorer=scorer)
    marks = marks_of(results.presentation.models)
    series = [
        Series(
            marks[model.key],
            {shots: estimate(model.key, dataset, shots) for shots in results.shots(model.key)},
            {"dataset": dataset, "scorer": scorer, "model": model.key},
        )
        for model in _models(results)
    ]
    draw_lines(chart, axes, series)
    axes.set_ylim(bottom=0)


def _automatic(chart: Chart, axes: Axes, results: MetaVLResults, dataset: Labelled) -> None:
    scorer, questions = results.leading(dataset.key), results.questions[dataset.key]
    axes.set_title(f"{dataset.label} ({questions:,} questions)", weight="bold", size="medium")
    axes.set_ylabel(SCORER_LABELS[scorer].capitalize())
    _lines(chart, axes, results, dataset.key, scorer)
    floor = 100 * results.floors["datasets"][dataset.key][scorer]["constant"]["mean"]
    draw_level(chart, axes, floor, dataset=dataset.key, scorer=scorer, model=_FLOOR)
    axes.set_ylim(top=max(axes.get_ylim()[1], 1.08 * floor))


def _judged(results: MetaVLResults) -> Sequence[Labelled]:
    models = {model.key for model in _models(results)}
    keys = {cell["dataset"] for cell in results.human["cells"] if cell["model"] in models}
    return [dataset for dataset in results.presentation.datasets if dataset.key in keys]


def _human(chart: Chart, axes: Axes, results: MetaVLResults, dataset: Labelled) -> None:
    axes.set_title(dataset.label, weight="bold", size="medium")
    axes.set_ylabel("Judged by people")
    if dataset in _judged(results):
        _lines(chart, axes, results, dataset.key, _HUMAN)
    else:
        show_empty(axes, NOT_JUDGED)


@report_figure(
    "Figure 4. Accuracy by shots",
    "The numbers of Table 2 with their 95% intervals: automatic scores first, and then people's. "
    "The dotted line is the best constant answer, which needs no model.",
    section="paper",
    models=model_keys,
    series=PAPERS_MARKS,
)
def figure4(results: MetaVLResults) -> Chart:
    chart, datasets, judged = Chart(), results.presentation.datasets, _judged(results)
    human = datasets if judged and chart.look.empty_panels else judged
    panels = [(_automatic, each) for each in datasets] + [(_human, each) for each in human]
    across = min(chart.across(_PANEL_WIDTH), len(datasets))
    if judged and across < len(datasets):  # each dataset's two side by side
        panels.sort(key=lambda panel: datasets.index(panel[1]))
        across = min(2, chart.across(_PAIRED_WIDTH))
    strip = f"Human evaluation: {NOT_JUDGED}" if chart.look.empty_panels and not judged else ""
    height = 1.5 if across >= len(datasets) else 1.1
    places = chart.panels(len(panels), across, height, strip)
    for axes, (draw, dataset) in zip(places, panels, strict=True):
        draw(chart, axes, results, dataset)
    for axes, below in zip_longest(places, places[across:]):
        if axes.lines and not (below and below.lines):
            axes.set_xlabel("Shots")
    marks = marks_of(results.presentation.models)
    chart.explain([*(key(m.label, marks[m.key]) for m in _models(results)), key(_FLOOR, LEVEL)])
    measure = "Accuracy (%)"
    if len({axes.get_ylabel() for axes in places}) == 1:  # it is said once
        measure += f", {places[0].get_ylabel().lower()}"
        for axes in places:
            axes.set_ylabel("")
    return chart.finish(y_label=f"{measure}\nwith 95% intervals")
