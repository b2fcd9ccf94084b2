"""A whole run's downloads, disk, jobs, steps, memory and hours, stage by stage."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from lowshot.core.files import Json
from lowshot.core.planned_job import PlannedJob
from lowshot.pipeline.cards import CPU, Card
from lowshot.pipeline.costs import Timing
from lowshot.pipeline.plan import Plan

_HOUR = 3600
# Beside the tensors: CUDA's own memory and the allocator's slack; torch and its libraries.
_CUDA_BYTES, _SLACK, _PROCESS_BYTES = 1e9, 1.1, {"cpu": 1e9, "gpu": 4e9}
TOO_LONG_HOURS = 7 * 24  # for a CPU to be started on unasked


@dataclass
class StageOutlook:
    """All but `jobs` and `done` is of the jobs that are left. Memory is the largest job's."""

    stage: str
    budget: str | None  # its key under `compute`
    jobs: int = 0
    done: int = 0
    steps: int | None = None
    unit: str | None = None
    bytes: int = 0
    gpu_bytes: int | None = None
    ram_bytes: int | None = None
    # The least and the most: of one GPU, or of one core.
    device_hours: list[float] | None = None
    # The longest job's, by the clock.
    longest_hours: list[float] | None = None


class Outlook:
    def __init__(
        self, plan: Plan, jobs: Sequence[PlannedJob], card: Card | None, count: int
    ) -> None:
        """On `count` of a card or of a CPU's cores. With no card, as the rehearsal measured."""
        self._plan, self._jobs, self._card, self._count = plan, jobs, card, count
        self._costs = plan.costs
        self._is_on_cpu = card is CPU if card else self._costs.rehearsed[0].is_on_cpu
        self.stages: dict[str, StageOutlook] = {}
        self._untimed: set[str] = set()
        for job in jobs:
            budget = plan.stages[job.stage].budget if plan.resources.budget(job.stage) else None
            row = self.stages.setdefault(job.stage, StageOutlook(job.stage, budget))
            row.jobs, row.done = row.jobs + 1, row.done + (not job.runs)
            if job.runs:
                self._add(row, job)

    def _timing(self, job: PlannedJob) -> Timing | None:
        if self._card:
            return self._costs.estimated(job.stage, job.wildcards, self._card, self._count)
        return self._costs.measured(job.stage, job.wildcards)

    def _fetched_bytes(self, job: PlannedJob) -> int | None:
        if job.stage == "download":
            return self._plan.origins.source(*job.wildcards.values()).bytes
        if job.stage == "fetch_model":
            manifest = str(job.outputs["record"])
            return max(each.model_bytes(manifest) for each in self._costs.estimators)
        return None

    def _add(self, row: StageOutlook, job: PlannedJob) -> None:
        row.bytes += self._fetched_bytes(job) or 0
        if not (timing := self._timing(job)) and self._plan.resources.budget(job.stage):
            self._untimed.add(job.stage)
        if cost := self._costs.of(job.stage, job.wildcards):
            row.steps, row.unit = (row.steps or 0) + cost.steps, cost.unit
            row.bytes += cost.bytes
            row.gpu_bytes = max(row.gpu_bytes or 0, round(_CUDA_BYTES + _SLACK * cost.gpu_bytes))
            if self._is_on_cpu:
                ram = _PROCESS_BYTES["cpu"] + max(cost.ram_bytes, cost.gpu_bytes)
            else:
                ram = (_PROCESS_BYTES["gpu"] + cost.ram_bytes) * max(
                    1, timing.devices if timing else 1
                )
            row.ram_bytes = max(row.ram_bytes or 0, round(ram))
        if timing:
            hours, before = [each / _HOUR for each in timing.seconds], row.device_hours or [0, 0]
            row.device_hours = [a + b * timing.devices for a, b in zip(before, hours, strict=True)]
            row.longest_hours = [*map(max, row.longest_hours or [0, 0], hours)]

    def device_hours(self) -> list[float] | None:
        timed = [row.device_hours for row in self.stages.values() if row.device_hours]
        return [*map(sum, zip(*timed, strict=True))] or None

    def hours(self) -> list[float] | None:
        """No less than the devices' shares of the work, nor than the longest chain of jobs."""
        longest = {name: r.longest_hours for name, r in self.stages.items() if r.longest_hours}
        chains = [each.chain for each in self._costs.estimators] + [(name,) for name in longest]
        return [
            max(
                work / self._count,
                *(sum(longest[s][end] for s in c if s in longest) for c in chains),
            )
            for end, work in enumerate(self.device_hours() or ())
        ] or None

    def _downloads(self) -> Json:
        plan, left = self._plan, [job for job in self._jobs if job.runs]
        sizes = [self._fetched_bytes(job) for job in left if job.stage == "download"]
        models = [
            plan.job(job.stage, job.wildcards).options["local"]
            or job.wildcards["name"].replace("--", "/")
            for job in left
            if job.stage == "fetch_model"
        ]
        return {"files": len(sizes), "of_unknown_size": sizes.count(None), "models": models}

    def summary(self) -> Json:
        plan, costs, downloads = self._plan, self._costs, self._downloads()
        device = None if self._card else costs.rehearsed[0].record["device"].rpartition(" (")[0]
        return {
            "run": plan.config.run,
            "downloads": downloads,
            "bytes": sum(row.bytes for row in self.stages.values()),
            "free_bytes": shutil.disk_usage("results" if Path("results").is_dir() else ".").free,
            "stages": [asdict(self.stages[name]) for name in plan.stages if name in self.stages],
            "gpus": 0 if self._is_on_cpu else self._count,
            "cores": self._count if self._is_on_cpu else cores_here(),
            "estimated_for": self._card and self._card.label,
            "card_bytes": (self._card and self._card.gigabytes * 10**9) or None,
            "measured_on": device and ("CPU" if self._is_on_cpu else device),
            "hours": self.hours(),
            "device_hours": self.device_hours(),
            "untimed": sorted(self._untimed),
            "unknown": sorted(costs.unknown),
            "assumed": sorted(costs.gauge.assumed),
        }


def cores_here() -> int:
    return len(os.sched_getaffinity(0))


def too_long_for_a_cpu(plan: Plan, jobs: Sequence[PlannedJob], cores: int) -> list[float] | None:
    """Their hours, if even the fewest are too many."""
    hours = Outlook(plan, jobs, CPU, cores).hours()
    return hours if hours and hours[0] > TOO_LONG_HOURS else None
