"""What is checked and noted once Snakemake knows its jobs, before it runs the first."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from lowshot.core.digests import digest
from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.planned_job import PlannedJob
from lowshot.core.settings import in_full
from lowshot.pipeline.config import load_config
from lowshot.pipeline.plan import FETCHING_STAGES, Plan
from lowshot.reruns import kept
from lowshot.reruns.planned import key_of, read_planned, request_id, write_planned
from lowshot.reruns.records import Record, Records
from lowshot.reruns.shelf import Shelf, shelf_of
from lowshot.reruns.staleness import changed_settings, differences, reasons, unread_inputs

_LISTED = 10
_NO_EFFECT = {"compute", "figures", "mirror"}  # on any number


def _unlike_the_config(
    plan: Plan, records: Records, jobs: Sequence[PlannedJob]
) -> Iterator[tuple[Record, str]]:
    """The stale results that the jobs would build on, and that no job would make again."""
    planned = {job.outputs["record"]: job for job in jobs if "record" in job.outputs}
    read = records.makers(file for job in jobs if job.runs for file in job.inputs)
    kept = [each for each in read if each.path not in planned or not planned[each.path].runs]
    for record in records.with_sources(kept):
        with suppress(LookupError, LowshotError):
            if record.path in planned:
                found = [] if planned[record.path].runs else reasons(plan, record, records)
            else:  # its rule is not allowed: figures are drawn with no data, under any code
                job = plan.without_data.job(record.stage, record.wildcards)
                found = changed_settings(job, record.settings | record.choices, own_files=False)
                found += unread_inputs(job, record)
            if found:
                yield record, found[0]


def refuse_mixing(plan: Plan, records: Records, jobs: Sequence[PlannedJob]) -> None:
    if stale := [*_unlike_the_config(plan, records, jobs)]:
        lines = [f"\n  {each.name}: {why}" for each, why in stale]
        raise LowshotError(
            f"{len(stale)} result(s) were made under other settings or code, and would be mixed "
            f"with new ones:{''.join(lines[:_LISTED])}\nGive the config that made them, or make "
            "them again with the target `all`, `evidence` or `forecast`."
        )


def refuse_altered(plan: Plan, records: Records, jobs: Sequence[PlannedJob]) -> None:
    running = [job for job in jobs if job.runs]
    read = {file for job in running for file in job.inputs}
    read -= {file for job in running for file in job.outputs.values()}
    files = sorted(file for file in read & records.maker.keys() if file.is_file())
    found = zip(files, plan.stamps.content_ids(files), strict=True)
    if altered := [file for file, id_ in found if id_ != records.maker[file].outputs[file]]:
        raise LowshotError(
            f"{len(altered)} result(s) are not what their jobs wrote, and nothing is built on them:"
            + "".join(f"\n  {file}" for file in altered[:_LISTED])
            + "\nRestore them, or delete them to have them made again."
        )


def changed_config(plan: Plan) -> str | None:
    """A notice of each setting that differs from the run's last start, since it may be a slip."""
    if (overrides := read_planned(plan.run)["config"]) in (None, plan.overrides):
        return None
    try:
        earlier = load_config(plan.defaults, overrides)
    except LowshotError:
        return None
    then, now = (in_full(each) | dict.fromkeys(_NO_EFFECT) for each in (earlier, plan.config))
    if not (lines := [*differences(then, now)]):
        return None
    more = [f"and {len(lines) - _LISTED} more"] if lines[_LISTED:] else []
    return (
        "\n  ".join(
            [f"The config has changed since {plan.run} last started:", *lines[:_LISTED], *more]
        )
        + "\nAny training that this replaces is kept, and comes back with its settings. "
        f"`lowshot kept {plan.run}` lists what is kept."
    )


def _entry(plan: Plan, job: PlannedJob) -> Json:
    return {
        "stage": job.stage,
        "wildcards": job.wildcards,
        "request": request_id(job.settings, job.choices),
        "code": plan.code(job),
    }


def start(plan: Plan, records: Records, jobs: Sequence[PlannedJob]) -> None:
    refuse_mixing(plan, records, jobs)
    refuse_altered(plan, records, jobs)
    if fetching := [job for job in jobs if job.runs and job.stage in FETCHING_STAGES]:
        from lowshot.pipeline.preflight import check_sources  # its imports would slow a dry run

        check_sources({file: job for job in fetching for file in job.outputs.values()})
    recorded = [job for job in jobs if "record" in job.outputs]
    entries = {key_of(job.outputs["record"], plan.run): _entry(plan, job) for job in recorded}
    config_id = digest(plan.config.model_dump(mode="json", exclude=_NO_EFFECT))
    write_planned(plan.run, plan.overrides, config_id, entries)
    for job in recorded:
        shelf = Shelf(job.outputs, plan.protects(job.stage))
        try:
            if job.runs and plan.protects(job.stage):
                kept.adopt_log(job.outputs["record"], plan.run)
            (shelf.set_aside if job.runs else shelf.release)()
            shelf.force(job.runs and job.forced)
        except OSError as error:
            raise LowshotError(
                f"nothing was started, since the result in {shelf.folder.parent} cannot be set "
                f"aside ({error})."
            ) from error


def finish(plan: Plan, jobs: Iterable[PlannedJob]) -> None:
    """A job that failed has no result in place, so its shelf stays."""
    for job in jobs:
        if "record" in job.outputs:
            Shelf(job.outputs, plan.protects(job.stage)).release()


def start_on_node(plan: Plan, jobs: Iterable[PlannedJob]) -> None:
    """A job may leave its queue long after its run has ended, and Snakemake then deletes a result
    that another run has made."""
    for job in jobs:
        if "record" in job.outputs and not shelf_of(job.outputs["record"]).exists():
            Shelf(job.outputs, plan.protects(job.stage)).set_aside()
