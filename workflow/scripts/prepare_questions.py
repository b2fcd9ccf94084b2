"""Prepare one VQA dataset, and check its images."""

from lowshot.core.job import Job
from lowshot.metavl.data.prepare_questions import prepare_questions
from lowshot.metavl.data.settings import OwnQuestions, Questions


def main(job: Job) -> None:
    kind = OwnQuestions if "file" in job.options else Questions
    prepare_questions(kind(**job.settings["questions"]), job)
