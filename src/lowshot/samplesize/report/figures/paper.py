"""Figures 1-3: the learning curves."""

from matplotlib.figure import Figure

from lowshot.report.exhibit import report_figure
from lowshot.samplesize.report.curve_panels import curve_panels
from lowshot.samplesize.report.results import SampleSizeResults

_CAPTION = (
    "Test accuracy on {} by the size of the training set, with the four functions fitted to the "
    "pilot. EXP, INVERSE and POW4 are fitted by weighted least squares, and ENSEMBLE by gradient "
    "descent."
)


@report_figure("Figure 1. IMDB and SST-2", _CAPTION.format("IMDB and SST-2"), section="paper")
def figure1(results: SampleSizeResults) -> Figure:
    return curve_panels(results, ["imdb", "sst2"])


@report_figure("Figure 2. AG News", _CAPTION.format("AG News"), section="paper")
def figure2(results: SampleSizeResults) -> Figure:
    return curve_panels(results, ["ag_news"])


@report_figure("Figure 3. DBpedia", _CAPTION.format("DBpedia"), section="paper")
def figure3(results: SampleSizeResults) -> Figure:
    return curve_panels(results, ["dbpedia"])
