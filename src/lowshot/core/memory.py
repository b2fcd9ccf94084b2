"""This process's memory, in MB."""

import resource
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

__fingerprinted__ = False  # it only reports

_SECONDS_BETWEEN_LOOKS = 0.05


def peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)


def watch_own_memory() -> Callable[[], int]:
    """Gives the peak from now on, less mapped files, which processes share and Linux can drop."""
    peak = 0

    def look() -> int:
        nonlocal peak
        _, resident, mapped, *_ = map(int, Path("/proc/self/statm").read_text().split())
        peak = max(peak, (resident - mapped) * resource.getpagesize() // 2**20)
        return peak

    def keep_looking() -> None:
        while True:
            look()
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    threading.Thread(target=keep_looking, daemon=True).start()
    return look
