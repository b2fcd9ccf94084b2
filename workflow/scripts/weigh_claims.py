"""Give each of MetaVL's claims a verdict."""

from lowshot.core.job import Job
from lowshot.metavl.settings import ClaimsJob
from lowshot.metavl.weigh_claims import weigh_claims


def main(job: Job) -> None:
    weigh_claims(ClaimsJob(**job.settings), job)
