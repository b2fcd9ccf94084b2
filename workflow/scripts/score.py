"""Score one model's predictions."""

from lowshot.core.job import Job
from lowshot.metavl.scoring.score import score
from lowshot.metavl.settings import ScoreJob


def main(job: Job) -> None:
    score(ScoreJob(**job.settings), job)
