"""Give each of MetaVL's claims a verdict."""

from lowshot.core.job import Job
from lowshot.metavl.scoring.weigh_claims import weigh_claims
from lowshot.metavl.settings import ClaimsJob


def main(job: Job) -> None:
    weigh_claims(ClaimsJob(**job.settings), job)
