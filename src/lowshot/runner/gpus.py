"""Giving each job GPUs of its own. Snakemake counts them, but assigns none."""

import itertools
import logging
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from lowshot.core.digests import digest

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_TRIES = 0.2
_DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg")  # on Linux, and under Windows


class Gpu(NamedTuple):
    name: str  # in CUDA_VISIBLE_DEVICES
    lock: str
    is_real: bool  # not only a name in the environment


def _installed() -> dict[str, str]:
    """Index -> UUID. Not asked of torch, since CUDA reads its list of devices only once."""
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    except OSError:
        return {}
    return dict(re.findall(r"^GPU (\d+):.*\(UUID: (\S+)\)", listed, re.MULTILINE))


def pool() -> list[Gpu]:
    """The GPUs that this process may use."""
    uuids, inherited = _installed(), os.environ.get("CUDA_VISIBLE_DEVICES")
    names = uuids if inherited is None else map(str.strip, inherited.split(","))
    # CUDA stops at the first entry that names no device, such as -1.
    valid = itertools.takewhile(re.compile(r"\d+|(GPU|MIG)-\S+").fullmatch, names)
    # Locked by UUID, since jobs that a cluster confines to different GPUs all call theirs 0.
    job = os.environ.get("SLURM_JOB_ID", "")
    has_driver = any(Path(file).exists() for file in _DRIVER_FILES)
    return [
        Gpu(
            name,
            lock=uuids.get(name, f"{job}.{name}") if name.isdigit() else name,
            is_real=has_driver and (not name.startswith("GPU-") or name in uuids.values()),
        )
        for name in dict.fromkeys(valid)
    ]


def _lock(name: object) -> FileLock:
    folder = Path(tempfile.gettempdir(), f"lowshot-gpus-{os.getuid()}")
    return FileLock(folder / f"{digest(name)[:16]}.lock")


def _take(gpus: list[Gpu], count: int, held: ExitStack) -> list[Gpu]:
    """All or none, so that two jobs never wait for each other's."""
    with ExitStack() as trying:
        taken = []
        for gpu in gpus:
            with suppress(Timeout):
                trying.enter_context(_lock(gpu.lock).acquire(blocking=False))
                taken.append(gpu)
            if len(taken) == count:
                held.push(trying.pop_all())
                return taken
    return []


@contextmanager
def leased(count: int) -> Iterator[list[Gpu]]:
    """Wait for `count` GPUs of the pool, or all that it has.

    The system frees a lock when its process dies, however it dies.
    """
    if not (count and (gpus := pool())):
        yield []
        return
    count = min(count, len(gpus))
    with ExitStack() as held:
        # One job of a pool waits at a time, or small jobs would keep a large one waiting for ever.
        with _lock(sorted(gpu.lock for gpu in gpus)):
            if not (taken := _take(gpus, count, held)):
                _log.info("Waiting for %d free GPU(s)", count)
            while not taken:
                time.sleep(_SECONDS_BETWEEN_TRIES)
                taken = _take(gpus, count, held)
        yield taken
