"""Prepare one VQA dataset, and check its images."""

from lowshot.core.job import Job, run
from lowshot.data.prepare_questions import prepare_questions
from lowshot.data.settings import Questions


def main(job: Job) -> None:
    prepare_questions(Questions(**job.settings["questions"]), job)


if __name__ == "__main__":
    run(main)
