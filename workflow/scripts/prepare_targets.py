"""Prepare the text tasks that test meta-training."""

from lowshot.core.job import Job
from lowshot.data.prepare_targets import prepare_targets
from lowshot.data.settings import Targets


def main(job: Job) -> None:
    prepare_targets(Targets(**job.settings["targets"]), job.folder("data"), job.outputs["targets"])
