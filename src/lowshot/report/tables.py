"""Every table of a run, by its name."""

from lowshot.core.files import write_text
from lowshot.core.job import Job
from lowshot.report import evidence_tables, metavl_tables, samplesize_tables
from lowshot.report.evidence_results import EvidenceResults
from lowshot.report.metavl_results import MetaVLResults
from lowshot.report.results import Results, read_results
from lowshot.report.table import Table
from lowshot.report.table_formats import FORMATS


def build_table(results: Results, name: str) -> Table:
    """`name` is the file's, less its paper: `table1`, or a word for a table of our own."""
    if isinstance(results, MetaVLResults):
        return metavl_tables.TABLES[name](results)
    if isinstance(results, EvidenceResults):
        return evidence_tables.TABLES[name](results)
    return samplesize_tables.TABLES[name](results)


def write_table(job: Job) -> None:
    (results,) = read_results(job).values()
    table = build_table(results, job.settings["name"])
    for kind, render in FORMATS.items():
        write_text(job.outputs[kind], render(table))
