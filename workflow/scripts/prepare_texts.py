"""Prepare one text classification dataset."""

from lowshot.core.job import Job
from lowshot.samplesize.classifier.prepare_texts import prepare_texts
from lowshot.samplesize.settings import Texts, TextSplits


def main(job: Job) -> None:
    texts, splits = Texts(**job.settings["texts"]), TextSplits(**job.settings["splits"])
    prepare_texts(texts, splits, job.folder("data"), job.outputs["texts"])
