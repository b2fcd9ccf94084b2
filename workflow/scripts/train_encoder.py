"""Fine-tune and test an encoder at one size of a user's labels."""

from lowshot.core.job import Job
from lowshot.labelling.pilots.train_encoder import train_encoder
from lowshot.labelling.settings import EncoderJob
from lowshot.training.devices import compute_for


def main(job: Job) -> None:
    with compute_for(job) as compute:
        train_encoder(EncoderJob(**job.settings), job, compute)
