"""Making a training's batches in another process, while the device works."""

import multiprocessing
import signal
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

Batch = TypeVar("Batch")


def _make_all(
    make: Callable[[int], object], steps: range, reader: Connection, writer: Connection
) -> None:
    # A scheduler signals every process, and the training needs this one until it has saved.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    reader.close()
    with suppress(BrokenPipeError):  # the training has died
        try:
            for step in steps:
                writer.send(make(step))
        except Exception as error:
            writer.send(error)


def prefetched(make: Callable[[int], Batch], steps: range) -> Generator[Batch]:
    """`make` of each step, as far ahead as a pipe holds. The caller must close this.

    Not a thread, which would take Python's lock from the launching of kernels. Nor torch's
    DataLoader, whose workers end the training on SIGTERM, before it has saved its checkpoint.
    """
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    worker = context.Process(target=_make_all, args=(make, steps, reader, writer))
    worker.start()
    writer.close()
    try:
        for _ in steps:
            if isinstance(batch := reader.recv(), Exception):
                raise batch
            yield batch
    finally:
        worker.kill()
        worker.join()
        reader.close()
