"""Figures 1-3: the learning curves."""

from functools import partial

from lowshot.report.chart import Chart
from lowshot.report.exhibit import report_figure
from lowshot.samplesize.report.curve_panels import POINTS, curve_panels, function_names
from lowshot.samplesize.report.results import SampleSizeResults

_CAPTION = (
    "Test accuracy on {} by the size of the training set, with the four functions fitted to the "
    "pilot. EXP, INVERSE and POW4 are fitted by weighted least squares, and ENSEMBLE by gradient "
    "descent."
)
_papers_figure = partial(report_figure, section="paper", models=function_names, series=POINTS)


@_papers_figure("Figure 1. IMDB and SST-2", _CAPTION.format("IMDB and SST-2"))
def figure1(results: SampleSizeResults) -> Chart:
    return curve_panels(results, ["imdb", "sst2"])


@_papers_figure("Figure 2. AG News", _CAPTION.format("AG News"))
def figure2(results: SampleSizeResults) -> Chart:
    return curve_panels(results, ["ag_news"])


@_papers_figure("Figure 3. DBpedia", _CAPTION.format("DBpedia"))
def figure3(results: SampleSizeResults) -> Chart:
    return curve_panels(results, ["dbpedia"])
