"""Ending a job with one message, where the cause is the user's to cure."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from lowshot.core.errors import LowshotError
from lowshot.core.job import Job

# By their wording, since torch, safetensors and pyarrow each wrap these in errors of their own.
_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
_NO_MEMORY = ["out of memory", "can't allocate memory", "MemoryError", "ALLOC_FAILED"]


def _wording(error: BaseException | None) -> str:
    return f"{type(error).__name__}: {error} {_wording(error.__context__)}" if error else ""


def memory_cure(job: Job) -> str:
    if not (budget := job.execution.budget):
        return "Give it more memory."
    cure = f"Lower compute.{budget}.device_batch_size (now {job.execution.device_batch_size})"
    if job.execution.gradient_checkpointing is False:
        cure += f", or set compute.{budget}.gradient_checkpointing to true"
    return f"{cure}. Finished results are kept."


@contextmanager
def explained(job: Job) -> Iterator[None]:
    try:
        yield
    except LowshotError as error:
        sys.exit(f"{job.stage}: {error}")
    except Exception as error:
        wording = _wording(error)
        if reason := next((each for each in _NO_ROOM if each in wording), None):
            folder = next(iter(job.outputs.values())).parent
            sys.exit(
                f"{job.stage}: cannot write in {folder} ({reason}). Free some space, and run the "
                "same command again."
            )
        if any(each in wording for each in _NO_MEMORY):
            sys.exit(f"{job.stage}: {job.device} ran out of memory. {memory_cure(job)}")
        raise
