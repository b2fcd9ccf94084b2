"""Turning a stage's Spec into the params of its rule."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lowshot.core.digests import canonical_json
from lowshot.core.settings import Execution
from lowshot.pipeline.fingerprint import PACKAGE, fingerprint
from lowshot.pipeline.settings import Compute
from lowshot.pipeline.spec import Spec, plain

# `shell:`, since a `script:` rule runs again whenever its file is touched or cloned.
SHELL = "{params.command} {params.code} {params.settings:q} > {log:q} 2>&1"

# A checksum or a revision pins what these fetch, so no change of code fetches it again.
_FETCHING_STAGES = ("download", "fetch_model")
_SHARED_BUDGETS = {"rank_images": "encode_images"}


@dataclass(frozen=True)
class Launcher:
    scripts: Path
    compute: Compute
    python: str
    environment: dict[str, str]

    def params(self, stage: Callable[..., Spec]) -> dict[str, Callable[..., str]]:
        """`stage` has the stage's name, and takes its rule's wildcards."""
        name = stage.__name__
        script = self.scripts / f"{name}.py"
        spec = cache(stage)

        def code(wildcards: Any) -> str:
            if name in _FETCHING_STAGES:
                return "none"
            return fingerprint([script, *spec(**wildcards).sources])

        # Snakemake does not track a param that takes `input`, so paths and hardware go here.
        def command(wildcards: Any, input: Any, output: Any, threads: int, resources: Any) -> str:
            job = spec(**wildcards)
            wiring = {
                "stage": name,
                "inputs": {
                    key: [paths] if isinstance(paths, str) else [*paths]
                    for key, paths in input.items()
                },
                "outputs": dict(output.items()),
                "execution": plain(self._execution(name, threads, resources.get("gpu", 0))),
                "options": job.options | job.choices,
            }
            offline = {} if name in _FETCHING_STAGES else {"HF_HUB_OFFLINE": "1"}
            variables = [f"{key}={value}" for key, value in (self.environment | offline).items()]
            # -P keeps the working folder off the import path.
            python = [self.python, "-P", "-m", "lowshot.core.start"]
            return shlex.join(["env", *variables, *python, str(script), json.dumps(wiring)])

        return {
            "settings": lambda wildcards: canonical_json(spec(**wildcards).settings),
            # Not in SHELL: it is here for Snakemake to notice a change.
            "choices": lambda wildcards: canonical_json(spec(**wildcards).choices),
            "code": code,
            "command": command,
        }

    def _execution(self, stage: str, threads: int, gpus: int) -> Execution:
        execution = Execution(
            gpus=gpus,
            threads=threads,
            precision=self.compute.precision,
            checkpoint_minutes=self.compute.checkpoint_minutes,
        )
        if budget := getattr(self.compute, _SHARED_BUDGETS.get(stage, stage), None):
            return execution.model_copy(update={"device_batch_size": budget.device_batch_size})
        return execution


def job_environment() -> dict[str, str]:
    variables = {"DISABLE_SAFETENSORS_CONVERSION": "1", "TOKENIZERS_PARALLELISM": "false"}
    # Jobs must run the code that was fingerprinted, also in a conda environment that lacks it.
    if PACKAGE.parent.name == "src":
        variables["PYTHONPATH"] = str(PACKAGE.parent)
    return variables
