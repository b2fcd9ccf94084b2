"""Short timings of a stage's own code, on random weights and inputs of the configured shapes."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

from lowshot.training.devices import Compute

_SECONDS = 0.3  # of each timing, at least
_CPU_POSITIONS = 512  # a CPU is timed on no more, since its time is in proportion


@dataclass(frozen=True)
class Probe:
    """A subclass's methods give seconds for one example, on one device."""

    compute: Compute

    @property
    def _on_cpu(self) -> bool:
        return self.compute.device.type == "cpu"

    def _rows(self, positions: int, at_most: int) -> int:
        """How many examples of this many positions to time at once."""
        rows = min(at_most, self.compute.execution.device_batch_size)
        return max(1, min(rows, _CPU_POSITIONS // positions)) if self._on_cpu else rows

    def _seconds(self, call: Callable[[], object]) -> float:
        wait = torch.get_device_module(self.compute.device).synchronize
        call()  # the first call allocates, and chooses kernels
        wait()
        started, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - started < _SECONDS:
            call()
            wait()
            calls += 1
        return (time.perf_counter() - started) / calls
