"""The times and the log of every attempt at a job, since any but the last may have been killed."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lowshot.core.files import Json, remove_partials, write_json
from lowshot.core.job import Job
from lowshot.core.memory import peak_memory_mb
from lowshot.reruns import kept

_log = logging.getLogger(__name__)
LOG_FORMAT = logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S")
# An attempt is noted each time it has run a hundredth longer, within these bounds in seconds.
_LEAST_WAIT, _MOST_WAIT = 1, 60


def _cost(job: Job, started: float, cpu_started: float) -> Json:
    return {
        "device": job.device,
        "gpus": [*filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(","))],
        "jobs_per_gpu": job.execution.jobs_per_gpu,
        "seconds": round(time.monotonic() - started, 1),
        "cpu_seconds": round(time.process_time() - cpu_started, 2),
        "peak_memory_mb": peak_memory_mb(),
        **job.measured,
    }


def _log_file(job: Job) -> Path:
    return kept.folder_of(job) / kept.LOG


def replay_log(job: Job) -> None:
    """Into the job's own log, which Snakemake deletes before each attempt."""
    with suppress(OSError):
        sys.stderr.write(_log_file(job).read_text(encoding="utf-8", errors="replace"))


def forget_attempts(job: Job) -> None:
    """Once a record has them."""
    (kept.folder_of(job) / kept.ATTEMPTS).unlink(missing_ok=True)


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(LOG_FORMAT)
    logging.getLogger().addHandler(handler)
    try:
        yield
    except Exception as error:
        handler.handle(logging.makeLogRecord({"msg": f"This attempt failed: {error}"}))
        raise
    finally:
        logging.getLogger().removeHandler(handler)
        with suppress(OSError):
            handler.close()


@contextmanager
def attempting(job: Job) -> Iterator[Callable[[], list[Json]]]:
    """Yields a function that gives each attempt's cost so far, this one's last."""
    started, cpu_started = time.monotonic(), time.process_time()
    if not (job.protected and job.execution.is_main):
        yield lambda: [_cost(job, started, cpu_started)]
        return
    file, ended = kept.folder_of(job) / kept.ATTEMPTS, threading.Event()
    earlier = (kept.read_if_whole(file) or {}).get("attempts", [])
    about = {
        key: getattr(job, key) for key in ("stage", "wildcards", "settings", "choices", "code")
    }

    def attempts() -> list[Json]:
        return [*earlier, _cost(job, started, cpu_started)]

    def keep_noting() -> None:
        while not ended.is_set():
            ended.wait(min(max(_LEAST_WAIT, (time.monotonic() - started) / 100), _MOST_WAIT))
            with suppress(OSError):  # no reason to end a training
                write_json(file, about | {"attempts": attempts()})

    if earlier and not job.rehearses:  # whose attempts share one log
        replay_log(job)
    elif not earlier:
        _log_file(job).unlink(missing_ok=True)
    remove_partials(file)
    write_json(file, about | {"attempts": attempts()})
    noting = threading.Thread(target=keep_noting, daemon=True)
    with _logging_to(_log_file(job)):
        if earlier:
            spent = sum(each["seconds"] for each in earlier)
            _log.info("Attempt %d starts, after %.0f s in earlier ones", len(earlier) + 1, spent)
        noting.start()
        try:
            yield attempts
        finally:
            ended.set()
            noting.join()
