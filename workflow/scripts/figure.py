"""Draw one figure, and save it with its run's name."""

from lowshot.core.job import Job
from lowshot.report.results import makers_of, read_results
from lowshot.report.saving import save_figure


def main(job: Job) -> None:
    (results,), (draw,) = read_results(job).values(), makers_of(job).values()
    save_figure(lambda: draw(results), results.run_note, job.outputs)
