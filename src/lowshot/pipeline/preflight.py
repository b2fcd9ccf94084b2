"""Asking every source that a run still needs whether it answers, before any job starts."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.planned_job import PlannedJob
from lowshot.data.download import WAYS_ROUND, bytes_left, refusals, require_space
from lowshot.data.fetch_model import WAYS_ROUND_THE_HUB, hub_refusal

_AT_ONCE = 8


def _problem(target: Path, job: PlannedJob) -> str | None:
    if urls := job.options.get("urls"):
        found = refusals(urls, job.settings["bytes"])
        return f"{target.parent.name}/{target.name}: {'; '.join(found)}" if found else None
    if job.options["local"]:
        return None
    refusal = hub_refusal(job.settings["repository"], job.settings["revision"])
    return refusal and f"the model {job.settings['repository']}: {refusal}"


def check_sources(wanted: Mapping[Path, PlannedJob]) -> None:
    """`wanted` has the job of each file that `download` or `fetch_model` is to make."""
    files = {
        target: job.settings["bytes"] for target, job in wanted.items() if "urls" in job.options
    }
    require_space({target: bytes_left(target, size) for target, size in files.items()})
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        found = dict(zip(wanted, pool.map(_problem, wanted, wanted.values()), strict=True))
    if failed := {target: problem for target, problem in found.items() if problem}:
        lines = [f"\n  {problem}" for problem in sorted(failed.values())]
        cures = {WAYS_ROUND if target in files else WAYS_ROUND_THE_HUB for target in failed}
        raise LowshotError(
            f"{len(failed)} source(s) do not answer, so nothing was started:{''.join(lines)}\n"
            + "\n".join(sorted(cures))
        )
