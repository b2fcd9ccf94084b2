"""The learning curves of IMDB and SST-2."""

from matplotlib.figure import Figure

from lowshot.report.curve_panels import curve_panels
from lowshot.report.samplesize_results import SampleSizeResults


def draw(results: SampleSizeResults) -> Figure:
    return curve_panels(results, ["imdb", "sst2"])
