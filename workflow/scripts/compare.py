"""Compare the run with the papers, cell by cell."""

from pathlib import Path

from lowshot.core.files import write_text
from lowshot.core.job import Job
from lowshot.report.comparison import FIELDS, compare
from lowshot.report.results import makers_of, read_results
from lowshot.report.table_formats import csv_text


def main(job: Job) -> None:
    rows = compare(read_results(job), makers_of(job), Path(job.options["published"]))
    write_text(job.outputs["comparison"], csv_text([FIELDS, *rows]))
