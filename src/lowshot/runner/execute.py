"""Running one job: alone on its outputs, on GPUs of its own, and only if there is work to do."""

import gc
import importlib.util
import logging
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from lowshot.core.files import remove_partials
from lowshot.core.job import Job
from lowshot.reruns import kept
from lowshot.reruns.planned import require_as_planned
from lowshot.reruns.shelf import Shelf
from lowshot.runner.attempts import LOG_FORMAT, attempting, forget_attempts, replay_log
from lowshot.runner.failures import explained
from lowshot.runner.gpus import leased
from lowshot.runner.record import write_record

_log = logging.getLogger(__name__)


def _start_logging(level: int) -> None:
    logging.basicConfig()
    logging.getLogger().handlers[0].setFormatter(LOG_FORMAT)
    logging.raiseExceptions = False  # on a full disk, the job's own message is enough
    logging.getLogger("lowshot").setLevel(level)


@contextmanager
def _alone(job: Job) -> Iterator[None]:
    """A job can outlive the Snakemake that started it, and then meet its own duplicate."""
    first = job.outputs.get("record") or next(iter(job.outputs.values()))
    lock = FileLock(first.with_name(f".{first.name}.job"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _log.info("Waiting for another job that is making %s", first.parent)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _load(script: Path) -> Callable[[Job], None]:
    # torch and transformers make millions of lasting objects. Scanning them for garbage, as they
    # load and again at exit, would take a third of a short job's time.
    gc.disable()
    spec = importlib.util.spec_from_file_location(script.stem, script)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    gc.freeze()
    gc.enable()
    main: Callable[[Job], None] = module.main
    return main


def work(job: Job) -> None:
    """In each of the job's processes. The main one alone logs, and writes the record."""
    _start_logging(logging.INFO if job.execution.is_main else logging.WARNING)
    with explained(job):
        main = _load(job.sources[0])
        with attempting(job) as attempts:
            main(job)
            if job.execution.is_main and "record" in job.outputs and not job.is_paused:
                write_record(job, attempts())
    gc.freeze()


def _attempt(job: Job) -> None:
    if job.execution.gpus > 1:
        from lowshot.runner.processes import work_in_processes

        if status := work_in_processes(work, job):
            sys.exit(status)
    else:
        work(job)


def _rehearse(job: Job) -> None:
    """A training pauses at its first checkpoint, so that its resuming is rehearsed too."""
    job.checkpoint.unlink(missing_ok=True)
    forget_attempts(job)
    first = multiprocessing.get_context("fork").Process(target=_attempt, args=(job,))
    first.start()
    first.join()
    if first.exitcode:
        sys.exit(1)
    if not job.outputs["record"].exists():
        _attempt(job)


def _work_on_leased_gpus(job: Job) -> None:
    with leased(job.execution.gpus, job.execution.jobs_per_gpu, job.execution.gpu_cap) as gpus:
        require_as_planned(job)  # again, since the wait may have been long
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.name for gpu in gpus)
        found = {"gpus": len(gpus), "gpus_are_real": any(gpu.is_real for gpu in gpus)}
        job.execution = job.execution.model_copy(update=found)
        (_rehearse if job.rehearses else _attempt)(job)


def _restore_or_work(job: Job) -> None:
    require_as_planned(job)
    for path in [*job.outputs.values(), job.checkpoint]:
        remove_partials(path)
    shelf = Shelf(job.outputs, job.protected)
    shelf.set_aside()  # a duplicate of this job may just have finished
    if job.protected:
        kept.take_over(job, shelf.folder / "record")
    if shelf.restore(job):
        if job.protected:
            replay_log(job)
        _log.info("Kept the earlier result: its settings, code and inputs are the same")
    else:
        _work_on_leased_gpus(job)
    with suppress(OSError):  # no reason to fail a job that has finished
        shelf.set_aside()  # until Snakemake has accepted it
    job.checkpoint.unlink(missing_ok=True)
    if job.protected:
        forget_attempts(job)
        kept.remove(kept.place_of(job))


def execute(job: Job) -> None:
    _start_logging(logging.INFO)
    with explained(job), _alone(job):
        # A download has no record: its checksum describes it.
        (_restore_or_work if "record" in job.outputs else work)(job)
