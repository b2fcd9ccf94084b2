"""Whether a finished job is what the config and the code would make now."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.pipeline.config import flattened
from lowshot.pipeline.plan import Plan
from lowshot.pipeline.records import Record, Records
from lowshot.runner.planned import planned_jobs

_OWN_FILES = ("own_file", "id_maps")


def changed_settings(plan: Plan, record: Record, own_files: bool = True) -> list[str]:
    """Raises LookupError if the config has no such job, and LowshotError if its data is absent."""
    spec = plan.spec(record.stage, record.wildcards)
    then, now = record.settings | record.choices, spec.settings | spec.choices
    if then == now:
        return []
    then, now = dict(flattened(then)), dict(flattened(now))
    keys = sorted(key for key in then.keys() | now.keys() if then.get(key) != now.get(key))
    return [
        "its data files changed"
        if key.startswith(_OWN_FILES)
        else f"{key} was {str(then.get(key))[:60]}, and is {str(now.get(key))[:60]}"
        for key in keys
        if own_files or not key.startswith(_OWN_FILES)
    ]


def reasons(plan: Plan, records: Records, record: Record) -> list[str]:
    """Why it is stale, if it is. No result is read."""
    found = [*dict.fromkeys(changed_settings(plan, record))]
    if record.code != plan.launcher.code(record.stage, record.wildcards):
        found.append("its code changed")
    if file := records.replaced_input(record):
        found.append(f"{file} has been made again since")
    return found


def records_in_use(plan: Plan, records: Records) -> list[Record]:
    """Those that are planned or drawn, and all behind them. Earlier configs leave others."""
    planned = planned_jobs(Path(plan.results))
    return records.with_sources(
        record for record in records if record.path in planned or plan.draws(record.stage)
    )


def stale_records(plan: Plan, records: Records, forecast: bool) -> Iterator[Path]:
    """Of the target `forecast`, or else of the papers."""
    yield from records.damaged
    for record in records:
        with suppress(LookupError, LowshotError):
            if plan.forecasts(record.stage) == forecast and reasons(plan, records, record):
                yield record.path
