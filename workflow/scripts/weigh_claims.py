"""Give each of MetaVL's claims a verdict."""

from lowshot.core.job import Job, run
from lowshot.metavl.settings import ClaimsJob
from lowshot.metavl.weigh_claims import weigh_claims


def main(job: Job) -> None:
    weigh_claims(ClaimsJob(**job.settings), job)


if __name__ == "__main__":
    run(main)
