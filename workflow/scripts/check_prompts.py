"""Check that every prompt fits its language model."""

from lowshot.core.job import Job
from lowshot.metavl.predict.check_prompts import check_prompts
from lowshot.metavl.settings import CheckPromptsJob


def main(job: Job) -> None:
    check_prompts(CheckPromptsJob(**job.settings), job)
