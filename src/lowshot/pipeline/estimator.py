"""What a study tells `lowshot plan` of its long jobs: their steps, disk and time."""

import gc
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch

from lowshot.core.digests import canonical_json
from lowshot.core.errors import LowshotError
from lowshot.core.parquet import read_table
from lowshot.core.planned_job import PlannedJob
from lowshot.data.settings import GeneratedData
from lowshot.pipeline.plan import Plan
from lowshot.training.devices import Compute, dtype_for

Seconds = tuple[float, float]


class Unknown(Exception):
    """What is not known until the target `data` has run."""


@dataclass(frozen=True)
class JobCost:
    steps: int  # at most
    unit: str
    bytes: int = 0
    # The least and the most, on one device. Nothing is timed until this is called.
    seconds: Callable[[], Seconds] = lambda: (0, 0)


def at_most(count: int, limit: int | None) -> int:
    return min(count, limit or count)


class Gauge:
    """Counts the data that is prepared, and times code on this machine."""

    def __init__(
        self, plan: Plan, jobs: Sequence[PlannedJob], device: torch.device, cores: int
    ) -> None:
        self._plan, self._device, self._cores = plan, device, cores
        self._done = {(job.stage, *job.wildcards.values()): job for job in jobs if not job.runs}
        self._counts: dict[Path, Counter[str]] = {}
        self._timings: dict[str, Any] = {}
        # Folders under data_root that were taken to be as large as the official data.
        self.assumed: set[str] = set()

    def counted(self, table: str, *job: str) -> Counter[str] | None:
        """Rows by split, and distinct images, if the job that prepares them is done."""
        if job not in self._done:
            return None
        path = self._done[job].outputs["record"].with_name(f"{table}.parquet")
        if path not in self._counts:
            rows = read_table(path)
            self._counts[path] = counts = Counter(rows["split"].to_pylist())
            counts["images"] = len(rows["image"].unique()) if "image" in rows.column_names else 0
        return self._counts[path]

    def expect(self, folder: str) -> GeneratedData | None:
        """Notes that a folder's size is not counted. Its settings, if it is generated."""
        if self._plan.origins.is_own(folder):
            self.assumed.add(folder)
        return self._plan.config.generated_data if self._plan.origins.is_generated(folder) else None

    def threads(self, stage: str) -> int:
        budget = self._plan.resources.budget(stage)
        return min(self._cores, len(os.sched_getaffinity(0)), budget.threads if budget else 1)

    def timed(self, stage: str, what: object, measure: Callable[[Compute], Any]) -> Any:
        """Jobs of like shapes share a timing."""
        if (key := canonical_json([stage, what])) not in self._timings:
            execution = self._plan.resources.execution(stage, self.threads(stage), gpus=0)
            torch.set_num_threads(execution.threads)
            dtype = dtype_for(execution.precision, self._device)
            try:
                self._timings[key] = measure(Compute(self._device, dtype, execution))
            except torch.OutOfMemoryError:
                raise LowshotError(
                    f"{stage} does not fit this GPU. Lower compute.{execution.budget}."
                    f"device_batch_size (now {execution.device_batch_size})."
                ) from None
            gc.collect()  # a model's layers refer to themselves
        return self._timings[key]


class Estimator:
    """A method named after a stage takes a job's wildcards, and gives its `JobCost`."""

    # Stages whose jobs each wait for one of the stage before.
    chain: ClassVar[tuple[str, ...]] = ()
    # What its jobs import, which outweighs the work of a small one.
    imports: ClassVar[str] = "torch"

    def __init__(self, study: Any, gauge: Gauge) -> None:
        self.study, self.gauge = study, gauge

    def model_bytes(self, manifest: str) -> int:
        """Of a pretrained model that it fetches, if that is large."""
        return 0
