"""Fit and test a linear model at every size of a user's labels."""

from lowshot.core.job import Job
from lowshot.labelling.pilots.train_linear import train_linear
from lowshot.labelling.settings import LinearJob


def main(job: Job) -> None:
    files = job.input("texts"), job.input("embeddings"), job.outputs["scores"]
    train_linear(LinearJob(**job.settings), *files)
