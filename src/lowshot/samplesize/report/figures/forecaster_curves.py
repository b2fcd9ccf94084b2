"""The forecaster and its interval beside the paper's four functions, for every dataset."""

from lowshot.report.chart import Chart
from lowshot.report.exhibit import report_figure
from lowshot.samplesize.report.curve_panels import FORECASTER, POINTS, curve_panels, function_names
from lowshot.samplesize.report.results import SampleSizeResults


@report_figure(
    "The forecaster's curves",
    "The forecaster of lowshot, with its 90% interval, beside the paper's four functions. All are "
    "fitted to the same pilot.",
    models=function_names,
    series=[*POINTS, FORECASTER],
)
def forecaster_curves(results: SampleSizeResults) -> Chart:
    return curve_panels(results, [*results.datasets], forecaster=True)
