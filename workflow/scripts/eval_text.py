"""Score a language model on text tasks that meta-training did not see."""

from lowshot.core.job import Job
from lowshot.metavl.predict.eval_text import eval_text
from lowshot.metavl.settings import EvalTextJob
from lowshot.training.devices import compute_for


def main(job: Job) -> None:
    with compute_for(job) as compute:
        eval_text(EvalTextJob(**job.settings), job, compute)
