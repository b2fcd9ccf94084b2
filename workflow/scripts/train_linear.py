"""Fit and test a linear model at every size of a user's labels."""

from lowshot.core.job import Job
from lowshot.samplesize.pilots.settings import LinearJob
from lowshot.samplesize.pilots.train_linear import train_linear


def main(job: Job) -> None:
    files = job.input("texts"), job.input("embeddings"), job.outputs["scores"]
    train_linear(LinearJob(**job.settings), *files)
