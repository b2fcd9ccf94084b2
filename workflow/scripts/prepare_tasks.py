"""Prepare the meta-training tasks."""

from lowshot.core.files import write_json
from lowshot.core.job import Job
from lowshot.data.folder import DatasetFolder
from lowshot.metavl.data.prepare_tasks import prepare_tasks
from lowshot.metavl.data.settings import Tasks
from lowshot.metavl.data.task_files import require_paper_instructions


def main(job: Job) -> None:
    settings, root = Tasks(**job.settings["tasks"]), job.folder("data")
    if job.options["complete"]:
        require_paper_instructions(DatasetFolder(root), settings.names)
    templates = job.folder("templates") if "templates" in job.options else None
    found = prepare_tasks(
        settings, root, job.outputs["tasks"], job.options["instructions"], templates
    )
    if "instructions" in job.outputs:
        write_json(job.outputs["instructions"], found)
