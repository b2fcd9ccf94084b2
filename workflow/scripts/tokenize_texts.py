"""Tokenise one text classification dataset."""

from lowshot.core.job import Job
from lowshot.samplesize.settings import Tokenize
from lowshot.samplesize.tokenize_texts import tokenize_texts


def main(job: Job) -> None:
    outputs = job.outputs["tokens"], job.outputs["vocabulary"]
    tokenize_texts(Tokenize(**job.settings), job.input("texts"), *outputs)
