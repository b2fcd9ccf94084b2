"""Store a frozen encoder's features for one set of images."""

from lowshot.core.job import Job
from lowshot.metavl.features import encode_images
from lowshot.metavl.settings import Encoder
from lowshot.training.devices import compute_for


def main(job: Job) -> None:
    with compute_for(job) as compute:
        encode_images(Encoder(**job.settings), job, compute)
