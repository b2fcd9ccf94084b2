"""Embed a user's texts."""

from lowshot.core.job import Job
from lowshot.labelling.pilots.embed_texts import embed_texts
from lowshot.training.devices import compute_for


def main(job: Job) -> None:
    files = job.input("texts"), job.input("model").parent, job.outputs["embeddings"]
    with compute_for(job) as compute:
        embed_texts(job.settings["max_tokens"], *files, compute)
