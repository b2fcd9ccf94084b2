"""Declaring that the present code would give a run's results as they are."""

from collections.abc import Sequence
from contextlib import suppress

from lowshot.core.errors import LowshotError
from lowshot.reruns.planned import planned_jobs
from lowshot.reruns.records import Records
from lowshot.reruns.revisions import revision
from lowshot.reruns.staleness import Expected, records_in_use


def accept(plan: Expected, records: Records, stages: Sequence[str], reason: str) -> list[str]:
    """The stages whose change was accepted. With none named, all but those that draw."""
    run = plan.run
    # A planned job may have no record yet, but a checkpoint.
    planned = planned_jobs(run)
    jobs = planned | {record.path: vars(record) for record in records_in_use(plan, records)}
    known = {job["stage"] for job in jobs.values()}
    if unknown := sorted({*stages} - known):
        raise LowshotError(f"{run} has no stage {unknown[0]}. It has: {', '.join(sorted(known))}.")
    changes: dict[tuple[str, str], str] = {}
    for path, job in jobs.items():  # the planned ones first
        stage, wildcards = job["stage"], job["wildcards"]
        if stage in stages or not (stages or plan.draws(stage)):
            with suppress(LookupError):
                present = revision(stage, plan.fingerprint(plan.job(stage, wildcards)))
                earlier = changes.setdefault((stage, present), job["code"])
                if earlier != job["code"] and path in planned:
                    raise LowshotError(
                        f"the results of {stage} come from two versions of its code, and only one "
                        "can be kept. Leave it out, by naming the others with --stage."
                    )
    accepted = plan.accepted
    changes = {key: code for key, code in changes.items() if accepted.counts_as(*key) != code}
    if changes:
        accepted.add(changes, reason)
    return sorted({stage for stage, _ in changes})
