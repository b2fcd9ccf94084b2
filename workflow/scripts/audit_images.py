"""Count the test images that alignment saw, and score the others apart."""

from lowshot.core.job import Job
from lowshot.metavl.scoring.audit_images import audit_images
from lowshot.metavl.settings import AuditJob


def main(job: Job) -> None:
    audit_images(AuditJob(**job.settings), job)
