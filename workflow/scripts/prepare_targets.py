"""Prepare the text tasks that test meta-training."""

from lowshot.core.job import Job
from lowshot.metavl.data.prepare_targets import prepare_targets
from lowshot.metavl.data.settings import Targets


def main(job: Job) -> None:
    settings, root = Targets(**job.settings["targets"]), job.folder("data")
    templates = job.folder("templates") if "templates" in job.options else None
    prepare_targets(settings, root, job.outputs["targets"], job.options["instructions"], templates)
