"""Download one file of a dataset."""

from lowshot.core.job import Job
from lowshot.data.download import download
from lowshot.data.settings import Checksum


def main(job: Job) -> None:
    download(job.options["urls"], job.outputs["file"], Checksum(**job.settings))
