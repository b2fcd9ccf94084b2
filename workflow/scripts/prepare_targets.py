"""Prepare the text tasks that test meta-training."""

from lowshot.core.job import Job
from lowshot.metavl.data.prepare_targets import prepare_targets
from lowshot.metavl.data.settings import Targets


def main(job: Job) -> None:
    prepare_targets(Targets(**job.settings["targets"]), job.folder("data"), job.outputs["targets"])
