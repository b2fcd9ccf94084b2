"""Where the run departs from the sample-size paper."""

from lowshot.report.deviations import deviations_table
from lowshot.report.exhibit import report_table
from lowshot.report.table import Table
from lowshot.samplesize.report.results import SampleSizeResults


@report_table("Deviations from the sample-size paper", section="deviations")
def deviations(results: SampleSizeResults) -> Table:
    return deviations_table("this run", results.deviations(), results.run_note, [])
