"""Turn people's judgements into scores."""

from lowshot.core.job import Job
from lowshot.metavl.settings import Intervals
from lowshot.metavl.tally_judgements import tally_judgements


def main(job: Job) -> None:
    tally_judgements(Intervals(**job.settings), job)
