"""Asking every source that a run still needs whether it answers, before any job starts."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.data.download import WAYS_ROUND, bytes_left, refusals, require_space
from lowshot.data.fetch_model import WAYS_ROUND_THE_HUB, hub_refusal
from lowshot.pipeline.spec import Spec

_AT_ONCE = 8


def _problem(target: Path, spec: Spec) -> str | None:
    if urls := spec.options.get("urls"):
        found = refusals(urls, spec.settings["bytes"])
        return f"{target.parent.name}/{target.name}: {'; '.join(found)}" if found else None
    if spec.options["local"]:
        return None
    refusal = hub_refusal(spec.settings["repository"], spec.settings["revision"])
    return refusal and f"the model {spec.settings['repository']}: {refusal}"


def check_sources(wanted: Mapping[Path, Spec]) -> None:
    """`wanted` has the Spec of each file that `download` or `fetch_model` is to make."""
    files = {
        target: spec.settings["bytes"] for target, spec in wanted.items() if "urls" in spec.options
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
