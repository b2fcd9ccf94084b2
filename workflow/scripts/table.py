"""Write one table in every format."""

from lowshot.core.files import write_text
from lowshot.core.job import Job
from lowshot.report.results import makers_of, read_results
from lowshot.report.table_formats import FORMATS


def main(job: Job) -> None:
    (results,), (make,) = read_results(job).values(), makers_of(job).values()
    table = make(results)
    for kind, render in FORMATS.items():
        write_text(job.outputs[kind], render(table))
