"""Progress as whole lines, which read well in a log file."""

import logging
import time
from datetime import timedelta

__fingerprinted__ = False  # it only reports

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LINES = 20


class Progress:
    def __init__(self, unit: str, total: int | None, done: int = 0) -> None:
        self._unit, self._total, self._done_at_start = unit, total, done
        self._done = done
        self._started = self._last_line = time.monotonic()

    def update(self, done: int, detail: str = "") -> float | None:
        """The rate a second, if a line was due."""
        now = time.monotonic()
        just_finished = done == self._total != self._done
        self._done = done
        if now - self._last_line < _SECONDS_BETWEEN_LINES and not just_finished:
            return None
        self._last_line = now
        rate = (done - self._done_at_start) / max(now - self._started, 1e-9)
        parts = [f"{done:,} of {self._total or '?'} {self._unit}", detail, f"{rate:,.2f}/s"]
        if self._total and rate > 0:
            parts.append(f"{timedelta(seconds=round((self._total - done) / rate))} left")
        _log.info(", ".join(filter(None, parts)))
        return rate
