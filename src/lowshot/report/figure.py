"""Drawing one figure by its name, and saving it with its run's name."""

import importlib

from lowshot.core.job import Job
from lowshot.report.results import read_results
from lowshot.report.saving import save_figure


def write_figure(job: Job) -> None:
    ((paper, results),) = read_results(job).items()
    name = f"{paper}_{job.settings['name']}"
    module = importlib.import_module(f"lowshot.report.figures.{name}")
    save_figure(lambda: module.draw(results), results.run_note, job.outputs)
