"""Choosing a job's device and precision."""

import itertools
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from lowshot.core.errors import LowshotError
from lowshot.core.job import Job
from lowshot.core.settings import Execution

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Compute:
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    dtype: torch.dtype = torch.float32
    execution: Execution = field(default_factory=Execution)

    def autocast(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, dtype=torch.bfloat16, enabled=mixed)


@contextmanager
def lease(names: Sequence[str], lock_folder: Path) -> Iterator[int]:
    """Wait for a device that no other job holds, and yield its index.

    Snakemake counts GPUs but assigns none. The system frees a lock when its process dies.
    """
    lock_folder.mkdir(exist_ok=True)
    locks = [FileLock(lock_folder / f"{name}.lock") for name in names]
    for attempt in itertools.count():
        for index, lock in enumerate(locks):
            with suppress(Timeout):
                lock.acquire(blocking=False)
            if lock.is_locked:
                try:
                    yield index
                finally:
                    lock.release()
                return
        if attempt == 0:
            _log.info("Waiting for a free GPU")
        time.sleep(1)


@contextmanager
def _device(wants_gpu: bool) -> Iterator[torch.device]:
    if not (wants_gpu and torch.cuda.is_available()):
        yield torch.device("cpu")
        return
    # By UUID, since jobs that a cluster confines to different GPUs all call theirs 0.
    count = torch.cuda.device_count()
    names = [str(torch.cuda.get_device_properties(index).uuid) for index in range(count)]
    with lease(names, Path(tempfile.gettempdir(), f"lowshot-gpus-{os.getuid()}")) as index:
        torch.cuda.set_device(index)
        yield torch.device("cuda", index)


@contextmanager
def compute_for(job: Job) -> Iterator[Compute]:
    """Give the job a GPU of its own if it may have one and there is one, else the CPU."""
    execution = job.execution
    torch.set_num_threads(execution.threads)
    with _device(execution.gpus > 0) as device:
        on_gpu = device.type == "cuda"
        has_bf16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
        bf16 = execution.precision == "bf16" or (execution.precision == "auto" and has_bf16)
        name = torch.cuda.get_device_name(device) if on_gpu else "cpu"
        job.device = f"{name} ({'bf16' if bf16 else 'fp32'})"
        _log.info("Running on %s", job.device)
        try:
            yield Compute(device, torch.bfloat16 if bf16 else torch.float32, execution)
        except torch.OutOfMemoryError as error:
            raise LowshotError(
                f"{name} ran out of memory. Lower compute.{job.stage}.device_batch_size "
                f"(now {execution.device_batch_size})."
            ) from error
