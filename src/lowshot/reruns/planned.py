"""`run.json`: the config with which a run was last started, and the jobs planned under it."""

from collections.abc import Mapping
from pathlib import Path

from lowshot.core.digests import digest
from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, read_json, write_json
from lowshot.core.job import Job
from lowshot.data.logins import without_logins
from lowshot.reruns.fingerprint import fingerprint
from lowshot.reruns.revisions import Accepted

FILE = "run.json"


def request_id(settings: Json, choices: Json) -> str:
    return digest([settings, choices])[:16]


def key_of(record: Path, run: Path) -> str:
    return record.relative_to(run).as_posix()


def read_planned(run: Path) -> Json:
    """`jobs` maps each record's key to its `stage`, `wildcards`, `request` and `code`."""
    if not (run / FILE).exists():
        return {"config": None, "jobs": {}}
    planned = read_json(run / FILE)
    # Version 0.1.0 stored passwords, which a notice of changed settings would show.
    return planned | {"config": planned["config"] and without_logins(planned["config"])}


def planned_jobs(run: Path) -> dict[Path, Json]:
    """By the path of their records."""
    return {run / key: job for key, job in read_planned(run)["jobs"].items()}


def write_planned(run: Path, config: Json, config_id: str, jobs: Mapping[str, Json]) -> None:
    """Adds to the jobs of earlier calls with the same `config_id`, which had other targets."""
    earlier = read_planned(run)
    kept = earlier["jobs"] if earlier.get("config_id") == config_id else {}
    write_json(run / FILE, {"config": config, "config_id": config_id, "jobs": kept | dict(jobs)})


def require_as_planned(job: Job) -> None:
    """A queued job reads the code, and on a cluster the config, as they are when it starts."""
    request = request_id(job.settings, job.choices)
    planned = read_planned(job.run)["jobs"].get(key_of(job.outputs["record"], job.run))
    planned = planned or {"request": request, "code": job.code}
    code = Accepted(job.run).counts_as(job.stage, fingerprint(job.sources))
    for what, same in (
        ("settings", request == planned["request"]),
        ("code", code == planned["code"]),
    ):
        if not same:
            raise LowshotError(
                f"this job's {what} changed after Snakemake planned it, and its result would not "
                "match the others. Undo the change, or start Snakemake again."
            )
