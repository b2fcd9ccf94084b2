"""Turning a planned job into the params of its rule."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lowshot.core.digests import canonical_json
from lowshot.core.errors import or_exit
from lowshot.core.planned_job import PlannedJob
from lowshot.pipeline.entries import plain
from lowshot.pipeline.import_path import import_path
from lowshot.pipeline.plan import FETCHING_STAGES, Plan
from lowshot.pipeline.resources import granted_gpus
from lowshot.reruns.kept import has_own_folder
from lowshot.runner.preload import Preloaded

# `shell:`, since a `script:` rule runs again whenever its file is touched or cloned.
# This text and the params' names are part of the keys of Snakemake's cache, so they must stay.
SHELL = "{params.command.line} {params.code} {params.settings:q} > {log:q} 2>&1"

# glibc gives large tensors back to the system at every step, and faults them in again at the next.
# Before glibc 2.35, a higher threshold than this would be ignored, and slow everything down.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**29)}

NO_PRELOAD = "LOWSHOT_NO_PRELOAD"  # if this variable is set, every job starts a Python of its own
_FEWEST_PRELOADED = 6
_ONE_THREAD = {f"{each}_NUM_THREADS": "1" for each in ("OMP", "OPENBLAS", "MKL")}
_SHARED = ["filelock", "numpy", "PIL.Image", "pyarrow.parquet", "pydantic.main", "safetensors"]
_LIBRARIES = {
    "light": [
        *_SHARED,
        "jinja2",
        "matplotlib.backends.backend_agg",
        "matplotlib.backends.backend_pdf",
        "matplotlib.figure",
        "pandas",
        "scipy.optimize",
        "scipy.stats",
        "tabulate",
    ],
    "models": [
        *_SHARED,
        "open_clip",
        "sentence_transformers",
        "tensorboard.compat.proto.event_pb2",
        "timm",
        "transformers.models.bert.modeling_bert",
        "transformers.models.gpt2.modeling_gpt2",
    ],
}


class Command(dict[str, str]):
    """Empty as JSON, so that paths and hardware stay out of the keys of Snakemake's cache."""

    def __init__(self, line: str) -> None:
        self.line = line


class Launcher:
    def __init__(self, plan: Plan, use_conda: bool) -> None:
        self._plan, self._python = plan, "python" if use_conda else sys.executable
        self._import_path = import_path(use_conda)
        self._stages: dict[object, str] = {}
        self._preloaded: dict[str, Preloaded] = {}

    def params(self, stage: str) -> dict[str, Callable[..., object]]:
        plan = self._plan
        if stage not in plan.stages:
            sys.exit(f"lowshot: a rule runs {stage}, and no study has a @stage of that name.")

        def planned(wildcards: Any) -> PlannedJob:
            return plan.job(stage, dict(wildcards.items()))

        # Snakemake does not track a param that takes `input`, so paths and hardware go here.
        def command(
            wildcards: Any, input: Any, output: Any, threads: int, resources: Any
        ) -> Command:
            job = planned(wildcards)
            execution = plan.resources.execution(stage, threads, granted_gpus(resources))
            wiring = {
                "script": str(plan.script(stage)),
                "sources": [*map(str, job.sources)],
                "run": str(plan.run),
                "wildcards": job.wildcards,
                "inputs": {
                    key: [paths] if isinstance(paths, str) else [*paths]
                    for key, paths in input.items()
                },
                "outputs": dict(output.items()),
                "execution": plain(execution),
                "options": job.options,
                "choices": job.choices,
                "protected": plan.protects(stage) and has_own_folder(Path(output.record)),
            }
            variables = [f"{key}={value}" for key, value in self._environment(stage).items()]
            # -P keeps the working folder off the import path.
            python = [*self._python_for(stage, threads), "-P", "-m", "lowshot.runner"]
            return Command(shlex.join(["env", *variables, *python, json.dumps(wiring)]))

        self._stages[command] = stage
        return {
            "settings": lambda wildcards: canonical_json(planned(wildcards).settings),
            # Not in SHELL: for Snakemake to notice a change, and for its cache to tell jobs apart.
            "job": lambda wildcards: canonical_json(
                [stage, dict(wildcards.items()), planned(wildcards).choices]
            ),
            "code": lambda wildcards: or_exit(plan.code, planned(wildcards)),
            "command": command,
        }

    def preload(self, kind: str, jobs: Mapping[str, int]) -> None:
        """Imports the libraries of an environment once, for these many jobs of each stage."""
        stages = {*jobs} - {*FETCHING_STAGES}
        is_worth_it = sum(jobs[stage] for stage in stages) >= _FEWEST_PRELOADED
        if is_worth_it and not os.environ.get(NO_PRELOAD):
            variables = {k: v for stage in stages for k, v in self._environment(stage).items()}
            preloaded = Preloaded(_LIBRARIES[kind], variables | _ONE_THREAD)
            self._preloaded |= dict.fromkeys(stages, preloaded)

    def _python_for(self, stage: str, threads: int) -> list[str]:
        # Libraries fix their number of threads as they are imported.
        preloaded = self._preloaded.get(stage) if threads == 1 else None
        return preloaded.python if preloaded else [self._python]

    def stage_of(self, command: object) -> str:
        """The stage whose `params` gave this `command`, or else the empty string."""
        return self._stages.get(command, "") if callable(command) else ""

    def _environment(self, stage: str) -> dict[str, str]:
        variables = {"DISABLE_SAFETENSORS_CONVERSION": "1", "TOKENIZERS_PARALLELISM": "false"}
        if stage not in FETCHING_STAGES:
            variables["HF_HUB_OFFLINE"] = "1"
        if self._plan.resources.budget(stage):
            variables |= _KEEP_FREED_MEMORY
        if self._import_path:
            variables["PYTHONPATH"] = str(self._import_path)
        return variables
