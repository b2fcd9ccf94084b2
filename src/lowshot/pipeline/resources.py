"""What each job asks of the machine or the cluster."""

from collections.abc import Callable, Mapping
from typing import Any

from lowshot.core.errors import LowshotError
from lowshot.core.settings import Execution
from lowshot.pipeline.settings import Budget, ClassifierBudget, ComputeConfig, ParallelBudget
from lowshot.pipeline.study import Stage
from lowshot.runner.gpus import pool

_SHARE = "gpu_percent"

Request = int | Callable[..., int]


def _growing(first: int, limit: int | None) -> Request:
    """A retry asks for more, since jobs mostly fail by running out of time or memory."""

    def request(wildcards: Any, attempt: int) -> int:
        return min(first * attempt, limit or first * attempt)

    return request


def _jobs_per_gpu(budget: object) -> int:
    return budget.jobs_per_gpu if isinstance(budget, ClassifierBudget) else 1


class Resources:
    def __init__(self, compute: ComputeConfig, stages: Mapping[str, Stage]) -> None:
        self._compute, self._stages = compute, stages
        self._shared_gpus: int | None = None

    def share_gpus(self, cap: int | None) -> dict[str, int]:
        """The global resource that counts jobs which share GPUs, if any do. `cap` is `gpu=`."""
        if not any(_jobs_per_gpu(budget) > 1 for _, budget in self._compute):
            return {}
        self._shared_gpus = len(pool()[:cap])
        return {_SHARE: 100 * self._shared_gpus} if self._shared_gpus else {}

    def needs(self, mem_mb: int, runtime: int) -> dict[str, Request]:
        return {
            "mem_mb": _growing(mem_mb, self._compute.max_mem_mb),
            "runtime": _growing(runtime, self._compute.max_runtime),
        }

    def on_gpu(self, budget: Budget, gpus: Request = 1) -> dict[str, Request]:
        request = {"gpu": gpus}
        if (sharing := _jobs_per_gpu(budget)) > 1:  # Snakemake counts whole numbers only
            request = {"gpu": 0, _SHARE: 100 // sharing}
        return self.needs(budget.mem_mb, budget.runtime) | request

    def shares_a_gpu(self, stage: str) -> bool:
        return _jobs_per_gpu(self.budget(stage)) > 1

    def budget(self, stage: str) -> Budget | None:
        """The stages that can use a GPU have one."""
        return getattr(self._compute, self._stages[stage].budget, None)

    def execution(self, stage: str, threads: int, gpus: int) -> Execution:
        values = self._compute.model_dump(include={"precision", "checkpoint_minutes"})
        if budget := self.budget(stage):
            values |= budget.model_dump(exclude={"gpus", "threads", "mem_mb", "runtime"})
            values["budget"] = self._stages[stage].budget
        # Only a training that can share its batch gets several, whatever --set-resources says.
        usable = gpus if isinstance(budget, ParallelBudget) else min(gpus, 1)
        if self.shares_a_gpu(stage):
            usable = 1
        return Execution(gpus=usable, threads=threads, gpu_cap=self._shared_gpus, **values)


def require_within_cap(stage: str, gpus: int, cap: int) -> None:
    """A cluster job reads the workflow again without the cap, and asks for more than it got."""
    if gpus > cap:
        raise LowshotError(
            f"{stage} takes {gpus} GPU(s), and `--resources gpu={cap}` allows fewer. On a cluster, "
            f"raise that cap or lower compute.{stage}.gpus."
        )
