"""Every table of a run, by its paper and number."""

from lowshot.core.files import write_text
from lowshot.core.job import Job
from lowshot.report import metavl_tables, samplesize_tables
from lowshot.report.results import MetaVLResults, SampleSizeResults, read_results
from lowshot.report.table import Table
from lowshot.report.table_formats import FORMATS


def tables_of(results: MetaVLResults | SampleSizeResults) -> dict[int, Table]:
    if isinstance(results, MetaVLResults):
        tables = [build(results) for build in metavl_tables.TABLES]
    else:
        tables = [build(results) for build in samplesize_tables.TABLES]
    return dict(enumerate(tables, start=1))


def write_table(job: Job) -> None:
    (results,) = read_results(job).values()
    table = tables_of(results)[job.settings["number"]]
    for kind, render in FORMATS.items():
        write_text(job.outputs[kind], render(table))
