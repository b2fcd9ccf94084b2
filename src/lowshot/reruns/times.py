"""Undoing what copying and touching do to the order of a run's files.

Snakemake runs a job again if an input is newer than its outputs, whatever the input holds.
"""

import os
from contextlib import suppress
from pathlib import Path

from lowshot.reruns.records import Records
from lowshot.reruns.stamps import Stamps


def _modified(path: Path) -> int:
    """As Snakemake sees it, in nanoseconds; 0 for a missing file."""
    for file in (f"{path}/.snakemake_timestamp", path):
        with suppress(OSError):
            return os.lstat(file).st_mtime_ns
    return 0


def restore_order(records: Records, stamps: Stamps) -> None:
    """Date each job's outputs no earlier than its inputs, if those still hold what it read."""
    for record in records.with_sources(records):
        outputs = {
            file: time for file in [record.path, *record.outputs] if (time := _modified(file))
        }
        oldest = min(outputs.values(), default=0)
        newer = {file: time for file in record.inputs if (time := _modified(file)) > oldest}
        with suppress(OSError):  # results that are not ours to change
            if newer and stamps.content_ids(newer) == [record.inputs[file] for file in newer]:
                latest = max(newer.values())
                for file in (file for file, time in outputs.items() if time < latest):
                    os.utime(file, ns=(latest, latest), follow_symlinks=False)
