"""Fit one dataset's learning curves."""

from pathlib import Path

from lowshot.core.job import Job
from lowshot.samplesize.curves.fit_curves import fit_curves
from lowshot.samplesize.settings import FitJob


def main(job: Job) -> None:
    table = Path(job.options["file"]) if "file" in job.options else None
    metrics = job.inputs.get("metrics", [])
    fit_curves(FitJob(**job.settings["fit"]), metrics, table, job.outputs["fits"])
