"""A whole run's downloads, disk, jobs, steps and hours, stage by stage."""

import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import torch

from lowshot.core.files import Json
from lowshot.core.planned_job import PlannedJob
from lowshot.pipeline.estimator import Estimator, Gauge, Unknown
from lowshot.pipeline.plan import Plan

_HOUR = 3600


@dataclass
class StageOutlook:
    """All but `jobs` and `done` is of the jobs that are left."""

    stage: str
    jobs: int = 0
    done: int = 0
    steps: int | None = None
    unit: str | None = None
    bytes: int = 0
    # The least and the most: of one GPU, or of one core.
    device_hours: list[float] | None = None
    # The longest job's, by the clock.
    longest_hours: list[float] | None = None


@cache
def _start_up_seconds(modules: str) -> float:
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", f"import gc; gc.disable(); import {modules}, os; os._exit(0)"],
        check=True,
    )
    return time.perf_counter() - started


class Outlook:
    def __init__(self, plan: Plan, jobs: Sequence[PlannedJob], gpus: int, cores: int) -> None:
        self._plan, self._jobs, self._cores = plan, jobs, cores
        self._on_gpu = bool(gpus) and torch.cuda.is_available()
        self._gpus = gpus
        self._gauge = Gauge(plan, jobs, torch.device("cuda" if self._on_gpu else "cpu"), cores)
        self._estimators: list[Estimator] = [
            resolve_name(study.estimator)(study, self._gauge)
            for study in plan.studies.values()
            if study.estimator
        ]
        self._estimator_of = {
            stage: each
            for each in self._estimators
            for stage in plan.stages
            if hasattr(each, stage)
        }
        self._unknown: set[str] = set()

    def _add_time(self, row: StageOutlook, job: PlannedJob, seconds: Sequence[float]) -> None:
        start_up = _start_up_seconds(self._estimator_of[job.stage].imports)
        hours = [(each + start_up) / _HOUR for each in seconds]
        if self._on_gpu:  # several share a training's work
            width = min(self._gpus, self._plan.gpus(job.stage, job.wildcards))
            used, by_the_clock = hours, [each / width for each in hours]
        else:
            used, by_the_clock = [each * self._gauge.threads(job.stage) for each in hours], hours
        row.device_hours = [a + b for a, b in zip(row.device_hours or [0, 0], used, strict=True)]
        row.longest_hours = [*map(max, row.longest_hours or [0, 0], by_the_clock)]

    def _add(self, row: StageOutlook, job: PlannedJob, measure: bool) -> None:
        if job.stage == "download":
            row.bytes += self._plan.origins.source(*job.wildcards.values()).bytes or 0
        elif job.stage == "fetch_model":
            row.bytes += max(e.model_bytes(str(job.outputs["record"])) for e in self._estimators)
        elif job.stage in self._estimator_of:
            cost = getattr(self._estimator_of[job.stage], job.stage)(*job.wildcards.values())
            row.steps, row.unit = (row.steps or 0) + cost.steps, cost.unit
            row.bytes += cost.bytes
            if measure:
                self._add_time(row, job, cost.seconds())

    def _hours(self, stages: dict[str, StageOutlook]) -> list[float] | None:
        """No less than the devices' shares of the work, nor than the longest chain of jobs."""
        longest = {name: row.longest_hours for name, row in stages.items() if row.longest_hours}
        if not longest:
            return None
        devices, hours = self._gpus if self._on_gpu else self._cores, []
        for end in (0, 1):
            work = sum(row.device_hours[end] for row in stages.values() if row.device_hours)
            chains = [
                sum(longest[s][end] for s in e.chain if s in longest) for e in self._estimators
            ]
            hours.append(max(work / devices, *chains, *(ends[end] for ends in longest.values())))
        return hours

    def summary(self, measure: bool) -> Json:
        stages: dict[str, StageOutlook] = {}
        for job in self._jobs:
            row = stages.setdefault(job.stage, StageOutlook(job.stage))
            row.jobs, row.done = row.jobs + 1, row.done + (not job.runs)
            try:
                if job.runs:
                    self._add(row, job, measure)
            except Unknown as unknown:
                self._unknown.add(str(unknown))
        left = [job for job in self._jobs if job.runs]
        sources = [
            self._plan.origins.source(*job.wildcards.values())
            for job in left
            if job.stage == "download"
        ]
        order = [*self._plan.stages]
        return {
            "run": self._plan.config.run,
            "downloads": {
                "files": len(sources),
                "of_unknown_size": sum(source.bytes is None for source in sources),
                "models": [
                    j.wildcards["name"].replace("--", "/") for j in left if j.stage == "fetch_model"
                ],
            },
            "bytes": sum(row.bytes for row in stages.values()),
            "free_bytes": shutil.disk_usage("results" if Path("results").is_dir() else ".").free,
            "stages": [asdict(stages[name]) for name in order if name in stages],
            "gpus": self._gpus,
            "cores": self._cores,
            "measured_on": (measure and (torch.cuda.get_device_name() if self._on_gpu else "CPU"))
            or None,
            "hours": self._hours(stages),
            "untimed": sorted(
                {j.stage for j in left if self._plan.resources.budget(j.stage)}
                - {*self._estimator_of}
            ),
            "unknown": sorted(self._unknown),
            "assumed": sorted(self._gauge.assumed),
        }
