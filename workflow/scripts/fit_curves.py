"""Fit one dataset's learning curves."""

from lowshot.core.job import Job, run
from lowshot.samplesize.fit_curves import fit_curves
from lowshot.samplesize.settings import FitJob


def main(job: Job) -> None:
    fit_curves(FitJob(**job.settings), job.inputs["metrics"], job.outputs["fits"])


if __name__ == "__main__":
    run(main)
