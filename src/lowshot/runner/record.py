"""The record that a job leaves beside its outputs."""

from datetime import UTC, datetime

from lowshot.core.digests import content_id
from lowshot.core.files import Json, write_json
from lowshot.core.job import Job
from lowshot.reruns.provenance import software


def _seed(settings: Json) -> int | None:
    sections = [settings, *(value for value in settings.values() if isinstance(value, dict))]
    return next((section["seed"] for section in sections if "seed" in section), None)


def write_record(job: Job, attempts: list[Json]) -> None:
    results = {name: output for name, output in job.outputs.items() if name != "record"}
    record = {
        "stage": job.stage,
        "wildcards": job.wildcards,
        "identity": job.identity,
        "settings": job.settings,
        "choices": job.choices,
        "code": job.code,
        "inputs": {
            name: dict(zip(map(str, paths), job.input_ids[name], strict=True))
            for name, paths in job.inputs.items()
        },
        "outputs": {name: {str(output): content_id(output)} for name, output in results.items()},
        "options": job.options | job.choices,
        "seed": _seed(job.settings),
        **attempts[-1],
        "seconds": round(sum(each["seconds"] for each in attempts), 1),
        "peak_memory_mb": max(each["peak_memory_mb"] for each in attempts),
        "cpu_seconds": round(sum(each.get("cpu_seconds", 0) for each in attempts), 2),
        "attempts": attempts,
        **software(),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    write_json(job.outputs["record"], record)
