"""The learning curve of AG News."""

from matplotlib.figure import Figure

from lowshot.report.curve_panels import curve_panels
from lowshot.report.samplesize_results import SampleSizeResults


def draw(results: SampleSizeResults) -> Figure:
    return curve_panels(results, ["ag_news"])
