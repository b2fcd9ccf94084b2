"""Find the training images most like each test image."""

from lowshot.core.job import Job
from lowshot.metavl.predict.rank_images import rank_images
from lowshot.metavl.settings import EncoderSettings
from lowshot.training.devices import compute_for


def main(job: Job) -> None:
    with compute_for(job) as compute:
        rank_images(EncoderSettings(**job.settings), job, compute)
