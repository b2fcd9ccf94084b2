"""`snakemake --scheduler lowshot`: jobs start by priority, and one that must wait is not overtaken.

Snakemake's own schedulers fill every GPU that comes free, so a job that needs four would wait until
all the small ones had started.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from snakemake_interface_scheduler_plugins.base import SchedulerBase


def _need(job: Any, resource: str) -> int:
    return int(job.scheduler_resources.get(resource, 0))


class Scheduler(SchedulerBase):  # type: ignore[misc]
    def __post_init__(self) -> None:
        self._totals: dict[str, int] = {}
        self._started: set[Any] = set()

    def _spare(self, resource: str, waiting: Any) -> int:
        """What jobs like the waiting one could never use, and no lesser job holds yet."""
        held = sum(_need(job, resource) for job in self._started if job.priority < waiting.priority)
        return max(0, self._totals[resource] % _need(waiting, resource) - held)

    def select_jobs(
        self,
        selectable_jobs: Sequence[Any],
        remaining_jobs: Sequence[Any],
        available_resources: Mapping[str, Any],
        input_sizes: object,
    ) -> list[Any]:
        free = {name: n for name, n in available_resources.items() if isinstance(n, int)}
        self._totals = self._totals or dict(free)
        self._started = {j for j in self._started - {*remaining_jobs} if not self.dag.finished(j)}
        # Short jobs first while a wide one may have to wait for them. Then long ones first.
        sign = 1 if any(_need(job, "gpu") > 1 for job in remaining_jobs) else -1
        jobs = sorted(selectable_jobs, key=lambda j: (-j.priority, sign * _need(j, "runtime")))
        chosen = []
        for job in jobs:
            lacking = [name for name in free if _need(job, name) > free[name]]
            for name in lacking:
                free[name] = min(free[name], self._spare(name, job))
            if not lacking:
                chosen.append(job)
                self._started.add(job)
                free = {name: left - _need(job, name) for name, left in free.items()}
        return chosen
