"""Generate one model's answers to one dataset."""

from lowshot.core.job import Job
from lowshot.metavl.predict.predict import predict
from lowshot.metavl.settings import PredictJob
from lowshot.training.devices import compute_for


def main(job: Job) -> None:
    with compute_for(job) as compute:
        predict(PredictJob(**job.settings), job, compute)
