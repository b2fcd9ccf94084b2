"""Fetch one pretrained model."""

from lowshot.core.job import Job
from lowshot.data.fetch_model import fetch_model
from lowshot.data.settings import FetchModel


def main(job: Job) -> None:
    local = job.folder("local") if job.options["local"] else None
    fetch_model(FetchModel(**job.settings), local, job.outputs["manifest"])
