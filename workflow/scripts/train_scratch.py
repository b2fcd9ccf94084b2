"""Train and test the paper's classifier at one size of a user's labels."""

from lowshot.core.job import Job
from lowshot.labelling.pilots.train_scratch import train_scratch
from lowshot.labelling.settings import ScratchJob
from lowshot.training.devices import compute_for


def main(job: Job) -> None:
    with compute_for(job) as compute:
        train_scratch(ScratchJob(**job.settings), job, compute)
