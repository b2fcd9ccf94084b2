"""Saving a training as it goes, so that a killed job continues where it was."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from lowshot.core.errors import LowshotError
from lowshot.core.files import FORMAT, Json, atomic
from lowshot.core.job import Job

_log = logging.getLogger(__name__)


class Checkpoint:
    def __init__(self, path: Path, identity: str, minutes: float) -> None:
        self._path, self._identity, self._seconds = path, identity, minutes * 60
        self._saved_at = time.monotonic()
        self._terminated = False

    @classmethod
    def of(cls, job: Job) -> "Checkpoint":
        return cls(job.checkpoint, job.identity, job.execution.checkpoint_minutes)

    def load(self) -> Json | None:
        if not self._path.exists():
            return None
        saved = torch.load(self._path, map_location="cpu", weights_only=True)
        if (saved["format"], saved["identity"]) != (FORMAT, self._identity):
            _log.info("Ignoring %s: its settings, code or inputs were different", self._path)
            return None
        state: Json = saved["state"]
        return state

    def save_if_due(self, state: Callable[[], Json]) -> None:
        """Call between steps. Saves when the interval is over; after SIGTERM, saves and stops."""
        stopping = self._terminated
        if not stopping and time.monotonic() - self._saved_at < self._seconds:
            return
        with atomic(self._path) as partial:
            torch.save({"format": FORMAT, "identity": self._identity, "state": state()}, partial)
        self._saved_at = time.monotonic()
        if stopping:
            raise LowshotError("stopped by SIGTERM. The same command resumes from this step.")

    @contextmanager
    def deferring_sigterm(self) -> Iterator[None]:
        def note(*_: object) -> None:
            self._terminated = True

        previous = signal.signal(signal.SIGTERM, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, previous)
