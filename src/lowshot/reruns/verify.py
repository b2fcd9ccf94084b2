"""Checking a run's results against their records, the config and the code, without Snakemake."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import lowshot
from lowshot.core.digests import content_id
from lowshot.core.errors import LowshotError
from lowshot.core.planned_job import job_name
from lowshot.reruns.planned import planned_jobs
from lowshot.reruns.records import Record, Records
from lowshot.reruns.staleness import CODE, Expected, reasons, records_in_use

Status = Literal["altered", "missing", "stale", "outdated", "unchecked", "unused"]
FAULTS = ("altered", "missing", "stale")


class Finding(NamedTuple):
    status: Status
    job: str
    detail: str


def _outside_inputs(records: Records, in_use: list[Record]) -> dict[Path, str]:
    """The ids of the inputs that have no record, and so no findings of their own.

    Many jobs share them. A download may be deleted once it has been read.
    """
    files = {file for record in in_use for file in record.inputs} - records.maker.keys()
    return {file: content_id(file) for file in files if file.exists()}


def _findings(
    plan: Expected, records: Records, record: Record, outside: Mapping[Path, str]
) -> Iterator[tuple[Status, str]]:
    for file, id_ in record.outputs.items():
        if not file.exists():
            yield "missing", str(file)
        elif content_id(file) != id_:
            yield "altered", str(file)
    for file, id_ in record.inputs.items():
        if outside.get(file, id_) != id_:
            yield "stale", f"{file} changed"
    if replaced := records.replaced_input(record):
        yield "stale", f"{replaced} has been made again since"
    try:
        found = reasons(plan, record)
        # What a table or figure is told of its run changes with the version too.
        is_cheap = plan.draws(record.stage) or (found == [CODE] and not plan.protects(record.stage))
        if found and is_cheap and record.version != lowshot.__version__:
            yield "outdated", f"it is from lowshot {record.version}; Snakemake will make it again"
        else:
            yield from (("stale", reason) for reason in found)
    except LookupError:
        yield "unused", "the config has no such job"
    except LowshotError as error:
        yield "unchecked", f"its settings cannot be compared: {error}"


def _unrecorded(run: Path, records: Records, in_use: list[Record]) -> Iterator[Finding]:
    yield from (Finding("altered", str(path), "the record is damaged") for path in records.damaged)
    known, folders = {*records.by_path, *records.damaged}, set()
    for path, job in planned_jobs(run).items():
        folders.add(path.parent)
        if path not in known:
            aside = "; its last result is set aside" if path in records.displaced else ""
            yield Finding("missing", job_name(job["stage"], job["wildcards"]), f"no {path}{aside}")
    for file in sorted({file for record in in_use for file in record.inputs}):
        made_here = file.is_relative_to(run) and file.parent not in folders
        if made_here and file not in records.maker and not file.exists():
            yield Finding("missing", str(file), "other results were made from it")


def verify(plan: Expected, records: Records) -> list[Finding]:
    run, in_use = plan.run, records_in_use(plan, records)
    found, tainted = [*_unrecorded(run, records, in_use)], set()
    outside = _outside_inputs(records, in_use)
    for record in in_use:
        name = record.name
        own = [*_findings(plan, records, record, outside)]
        sources = [source for source in records.makers(record.inputs) if source in tainted]
        if sources and all(status == "outdated" for status, _ in own):
            own = [("stale", f"made from {sources[0].name}")]
        if any(status == "stale" for status, _ in own):
            tainted.add(record)
        found += [Finding(status, name, detail) for status, detail in own]
    return found + [
        Finding("unused", record.name, "no table or figure uses it")
        for record in sorted({*records} - {*in_use}, key=lambda record: record.path)
    ]
