"""What is checked and noted once Snakemake knows its jobs, before it runs the first."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lowshot.core.digests import digest
from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.pipeline.launch import FETCHING_STAGES
from lowshot.pipeline.plan import Plan
from lowshot.pipeline.records import Record, Records, job_name
from lowshot.pipeline.staleness import changed_settings, reasons
from lowshot.runner import previous
from lowshot.runner.planned import key_of, request_id, write_planned

_LISTED = 10


@dataclass(frozen=True)
class PlannedJob:
    stage: str
    wildcards: dict[str, str]
    inputs: list[Path]
    outputs: dict[str, Path]
    runs: bool
    # Its earlier result must not be kept, whatever its inputs turn out to be.
    afresh: bool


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
                found = [] if planned[record.path].runs else reasons(plan, records, record)
            else:  # its rule is not allowed: figures are drawn with no data, under any code
                found = changed_settings(plan.without_data, record, own_files=False)
            if found:
                yield record, found[0]


def refuse_mixing(plan: Plan, records: Records, jobs: Sequence[PlannedJob]) -> None:
    if stale := [*_unlike_the_config(plan, records, jobs)]:
        lines = [f"\n  {job_name(each.stage, each.wildcards)}: {why}" for each, why in stale]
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


def _entry(plan: Plan, job: PlannedJob) -> Json:
    spec = plan.spec(job.stage, job.wildcards)
    return {
        "stage": job.stage,
        "wildcards": job.wildcards,
        "request": request_id(spec.settings, spec.choices),
        "code": plan.launcher.code(job.stage, job.wildcards),
    }


def start(plan: Plan, records: Records, jobs: Sequence[PlannedJob]) -> None:
    refuse_mixing(plan, records, jobs)
    refuse_altered(plan, records, jobs)
    if fetching := [job for job in jobs if job.runs and job.stage in FETCHING_STAGES]:
        from lowshot.pipeline.preflight import check_sources  # its imports would slow a dry run

        specs = [(job.outputs, plan.spec(job.stage, job.wildcards)) for job in fetching]
        check_sources({file: spec for outputs, spec in specs for file in outputs.values()})
    run, recorded = Path(plan.results), [job for job in jobs if "record" in job.outputs]
    entries = {key_of(job.outputs["record"], run): _entry(plan, job) for job in recorded}
    config_id = digest(plan.config.model_dump(mode="json", exclude={"compute", "mirror"}))
    write_planned(run, plan.overrides, config_id, entries)
    for job in recorded:
        if job.runs and not job.afresh:
            previous.set_aside(job.outputs)
        else:
            previous.discard(job.outputs["record"])


def finish(done: Iterable[PlannedJob]) -> None:
    """From here on, deleting a result deletes it."""
    for job in done:
        if "record" in job.outputs:
            previous.discard(job.outputs["record"])
