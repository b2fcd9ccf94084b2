"""Tokenise one text classification dataset."""

from lowshot.core.job import Job
from lowshot.samplesize.classifier.tokenize_texts import tokenize_texts
from lowshot.samplesize.settings import Tokenize


def main(job: Job) -> None:
    outputs = job.outputs["tokens"], job.outputs["vocabulary"]
    tokenize_texts(Tokenize(**job.settings), job.input("texts"), *outputs)
