"""Download one file of a dataset."""

from lowshot.core.job import Job
from lowshot.data.download import download
from lowshot.data.settings import Checksum


def main(job: Job) -> None:
    expected = Checksum(**job.settings)
    download(job.options["urls"], job.outputs["file"], expected, job.options["advice"])
