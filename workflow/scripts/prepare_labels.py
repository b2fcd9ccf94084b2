"""Split a user's labelled file."""

from pathlib import Path

from lowshot.core.job import Job
from lowshot.labelling.prepare_labels import prepare_labels
from lowshot.labelling.settings import LabelColumns, TestSplit


def main(job: Job) -> None:
    columns, test = LabelColumns(**job.settings["columns"]), TestSplit(**job.settings["test"])
    outputs = job.outputs["texts"], job.outputs["summary"]
    prepare_labels(columns, test, Path(job.options["file"]), *outputs)
