"""A job's device and precision."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch

from lowshot.core.errors import LowshotError
from lowshot.core.job import Job
from lowshot.core.settings import Execution, Precision
from lowshot.training.onednn import CPU_HAS_BF16
from lowshot.training.process_group import ProcessGroup, joined

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Compute:
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    dtype: torch.dtype = torch.float32
    execution: Execution = field(default_factory=Execution)
    processes: ProcessGroup = field(default_factory=ProcessGroup)
    metrics_folder: Path | None = None  # for TensorBoard

    def autocast(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, dtype=torch.bfloat16, enabled=mixed)


def dtype_for(precision: Precision, device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        suits = precision != "fp32" and torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        suits = precision == "fastest" and CPU_HAS_BF16
    return torch.bfloat16 if suits or precision == "bf16" else torch.float32


@contextmanager
def compute_for(job: Job) -> Iterator[Compute]:
    """This process's GPU, of those that the runner has leased, or else the CPU."""
    execution, device, name = job.execution, torch.device("cpu"), "the CPU"
    torch.set_num_threads(execution.threads)
    if execution.gpus and torch.cuda.is_available():
        device = torch.device("cuda", execution.rank)
        torch.cuda.set_device(device)
        name = torch.cuda.get_device_name(device)
    elif execution.gpus_are_real:
        raise LowshotError(
            f"torch {torch.__version__}, built for CUDA {torch.version.cuda}, cannot use this GPU. "
            "Update the driver, install a torch that suits it, or use the CPU: `--resources gpu=0`."
        )
    dtype = dtype_for(execution.precision, device)
    with joined(execution, device) as group:
        count = f", {group.size} processes" if group.size > 1 else ""
        job.device = f"{name} ({'fp32' if dtype == torch.float32 else 'bf16'}{count})"
        _log.info("Running on %s", job.device)
        yield Compute(device, dtype, execution, group, job.metrics_folder)
