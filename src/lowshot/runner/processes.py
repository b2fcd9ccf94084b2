"""One process for each of a training's GPUs."""

import ctypes
import logging
import os
import signal
import tempfile
from collections.abc import Callable
from contextlib import suppress

from torch.multiprocessing.spawn import ProcessExitedException, start_processes

from lowshot.core.job import Job
from lowshot.runner.failures import memory_cure

_log = logging.getLogger(__name__)
_SECONDS_TO_END = 10  # for the others, once one has failed
_SET_PARENT_DEATH_SIGNAL = 1


def _worker(rank: int, work: Callable[[Job], None], job: Job, rendezvous_file: str) -> None:
    # torch has SIGINT sent when the parent dies, which would wait for a stuck collective.
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL.value)
    execution = job.execution
    size = execution.gpus
    share = {
        "rank": rank,
        "rendezvous_file": rendezvous_file,
        "threads": max(1, execution.threads // size),
    }
    job.execution = execution.model_copy(update=share)
    work(job)


def work_in_processes(work: Callable[[Job], None], job: Job) -> int:
    """The exit status. If one process fails, the others are ended."""
    with tempfile.TemporaryDirectory() as folder:
        workers = start_processes(
            _worker, (work, job, f"{folder}/rendezvous"), job.execution.gpus, join=False
        )

        def pass_on(*_: object) -> None:
            for process in workers.processes:
                with suppress(ProcessLookupError):
                    if process.is_alive():
                        os.kill(process.pid, signal.SIGTERM)

        for each in (signal.SIGTERM, signal.SIGINT):
            signal.signal(each, pass_on)
        try:
            while not workers.join(grace_period=_SECONDS_TO_END):
                pass
        except ProcessExitedException as error:
            if error.signal_name == "SIGKILL":
                _log.error("A process was killed, perhaps for memory. %s", memory_cure(job))
            elif error.signal_name:
                _log.error("A process was ended by %s", error.signal_name)
            return 1
    return 0
