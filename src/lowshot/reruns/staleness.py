"""Whether a finished job is what the config and the code would make now."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.planned_job import PlannedJob, Wildcards
from lowshot.reruns.planned import planned_jobs
from lowshot.reruns.records import Record, Records
from lowshot.reruns.revisions import Accepted

CODE, DATA = "its code changed", "its data files changed"
_OWN_FILES = ("own_file", "id_maps")
_SHOWN = 60  # characters of a list or mapping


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


def differences(then: Any, now: Any, key: str = "") -> Iterator[str]:
    """A sentence for each value that has changed, which starts with its dotted key."""
    if isinstance(then, Mapping) and isinstance(now, Mapping):
        for name in sorted(then.keys() | now.keys()):
            yield from differences(then.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif then != now:
        texts = ["not set" if value is None else str(value) for value in (then, now)]
        if max(map(len, texts)) <= _SHOWN or not any(
            isinstance(v, dict | list) for v in (then, now)
        ):
            yield "{} was {}, and is {}".format(key, *texts)
        else:
            yield f"{key} {'is new' if then is None else 'is gone' if now is None else 'changed'}"


def changed_settings(job: PlannedJob, recorded: Json, own_files: bool = True) -> list[str]:
    """`recorded` has an earlier job's settings and choices."""
    if recorded == (wanted := job.settings | job.choices):
        return []
    found = (
        DATA if sentence.startswith(_OWN_FILES) else sentence
        for sentence in differences(recorded, wanted)
        if own_files or not sentence.startswith(_OWN_FILES)
    )
    return [*dict.fromkeys(found)]


def unread_inputs(job: PlannedJob, record: Record) -> list[str]:
    return [f"it has not read {file}" for file in job.inputs if file not in record.inputs]


def reasons(plan: Expected, record: Record, records: Records | None = None) -> list[str]:
    """Why it is stale, if it is; with `records`, by its inputs too. No result is read."""
    job = plan.job(record.stage, record.wildcards)
    found = changed_settings(job, record.settings | record.choices) + unread_inputs(job, record)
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
