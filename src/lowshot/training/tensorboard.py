"""A training's metrics as they come, in TensorBoard's format."""

import logging
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

__fingerprinted__ = False  # it only reports

_log = logging.getLogger(__name__)
_PREFIX = "events.out.tfevents."


class TensorBoardWriter:
    """Each point is written at once: TensorBoard's own writer would lose a killed job's last."""

    def __init__(self, folder: Path | None, steps_done: int) -> None:
        """An earlier attempt's points after `steps_done` are withdrawn. No folder, no files."""
        # A file an attempt, since a killed one may end in half a record.
        self._path = folder and folder / f"{_PREFIX}{time.time_ns()}"
        if folder and not steps_done:
            for earlier in folder.glob(f"{_PREFIX}*"):
                earlier.unlink()
        self._write(Event(file_version="brain.Event:2"))
        self._write(Event(step=steps_done + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, step: int, **values: float) -> None:
        event = Event(step=step)
        for name, value in values.items():
            event.summary.value.add(tag=name, simple_value=value)
        self._write(event)

    def _write(self, event: Event) -> None:
        if not self._path:
            return
        event.wall_time = time.time()
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
        except OSError as error:  # no reason to end a training
            _log.warning("No more metrics are written to %s (%s)", self._path, error.strerror)
            self._path = None
