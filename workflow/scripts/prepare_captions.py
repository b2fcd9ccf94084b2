"""Prepare the captions, and check their images."""

from lowshot.core.job import Job
from lowshot.metavl.data.prepare_captions import prepare_captions
from lowshot.metavl.data.settings import Captions


def main(job: Job) -> None:
    settings = Captions(**job.settings["captions"])
    prepare_captions(settings, job.folder("data"), job.outputs["captions"], job.execution.threads)
