import resource
import sys

__fingerprinted__ = False  # it only reports


def peak_memory_mb() -> int:
    """Of this process."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)
