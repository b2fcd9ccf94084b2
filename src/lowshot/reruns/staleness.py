"""Whether a finished job is what the config and the code would make now."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.planned_job import PlannedJob, Wildcards
from lowshot.core.settings import flattened
from lowshot.reruns.planned import planned_jobs
from lowshot.reruns.records import Record, Records
from lowshot.reruns.revisions import Accepted

CODE = "its code changed"
_OWN_FILES = ("own_file", "id_maps")
_SHOWN = 60  # characters of a value


class Expected(Protocol):
    """The part of a plan against which results are checked."""

    run: Path
    accepted: Accepted

    def job(self, stage: str, wildcards: Wildcards) -> PlannedJob:
        """Raises LookupError if there is no such job, and LowshotError if its data is absent."""

    def fingerprint(self, job: PlannedJob) -> str: ...

    def code(self, job: PlannedJob) -> str:
        """What stands for that fingerprint in a record."""

    def protects(self, stage: str) -> bool: ...

    def draws(self, stage: str) -> bool: ...


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, str]:
    """A sentence for each dotted key whose value has changed."""
    then, now = dict(flattened(before)), dict(flattened(after))

    def shown(value: object) -> str:
        return "not set" if value is None else str(value)[:_SHOWN]

    return {
        key: f"{key} was {shown(then.get(key))}, and is {shown(now.get(key))}"
        for key in sorted(then.keys() | now.keys())
        if then.get(key) != now.get(key)
    }


def changed_settings(job: PlannedJob, recorded: Json, own_files: bool = True) -> list[str]:
    """`recorded` has an earlier job's settings and choices."""
    if recorded == (wanted := job.settings | job.choices):
        return []
    found = (
        "its data files changed" if key.startswith(_OWN_FILES) else sentence
        for key, sentence in differences(recorded, wanted).items()
        if own_files or not key.startswith(_OWN_FILES)
    )
    return [*dict.fromkeys(found)]


def reasons(plan: Expected, record: Record, records: Records | None = None) -> list[str]:
    """Why it is stale, if it is; with `records`, by its inputs too. No result is read."""
    job = plan.job(record.stage, record.wildcards)
    found = changed_settings(job, record.settings | record.choices)
    if record.code != plan.code(job):
        found.append(CODE)
    if records and (file := records.replaced_input(record)):
        found.append(f"{file} has been made again since")
    return found


def records_in_use(plan: Expected, records: Records) -> list[Record]:
    """Those that are planned or drawn, and all behind them. Earlier configs leave others."""
    planned = planned_jobs(plan.run)
    return records.with_sources(
        record for record in records if record.path in planned or plan.draws(record.stage)
    )


def stale_records(plan: Expected, records: Records, stages: Iterable[str]) -> Iterator[Path]:
    yield from records.damaged
    wanted = {*stages}
    for record in records:
        with suppress(LookupError, LowshotError):
            if record.stage in wanted and reasons(plan, record, records):
                yield record.path
