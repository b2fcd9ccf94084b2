"""Fit and test a linear model of words at every size of a user's labels."""

from lowshot.core.job import Job
from lowshot.labelling.pilots.train_linear import train_tfidf
from lowshot.labelling.settings import AllSizes


def main(job: Job) -> None:
    train_tfidf(AllSizes(**job.settings), job.input("texts"), job.outputs["scores"])
