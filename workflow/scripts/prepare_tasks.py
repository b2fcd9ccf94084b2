"""Prepare the meta-training tasks."""

from lowshot.core.job import Job
from lowshot.metavl.data.prepare_tasks import prepare_tasks
from lowshot.metavl.data.settings import Tasks


def main(job: Job) -> None:
    prepare_tasks(Tasks(**job.settings["tasks"]), job.folder("data"), job.outputs["tasks"])
