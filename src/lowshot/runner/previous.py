"""Keeping a finished result that Snakemake would delete and make again for nothing.

It does so downstream of any job that ran, even if that job's output came out the same; to a job
that finished after Snakemake itself was killed; and to one whose node failed just as it ended.
"""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lowshot.core.digests import content_id
from lowshot.core.errors import LowshotError
from lowshot.core.files import read_json
from lowshot.runner.order import Order


def _shelf(record: Path) -> Path:
    return record.with_name(f".{record.stem}.previous")


def _shelved(outputs: Mapping[str, Path]) -> dict[str, Path]:
    """By key, since two outputs may have one file name."""
    return {name: _shelf(outputs["record"]) / name for name in outputs}


def discard(record: Path) -> None:
    shutil.rmtree(_shelf(record), ignore_errors=True)


def set_aside(outputs: Mapping[str, Path]) -> None:
    """By hard links, which take no room. Where there are none, the job simply runs."""
    if all(path.is_file() and not path.is_symlink() for path in outputs.values()):
        discard(outputs["record"])
        with suppress(OSError):
            _shelf(outputs["record"]).mkdir()
            for name, link in _shelved(outputs).items():
                link.hardlink_to(outputs[name])


def _is_this_result(order: Order, files: Mapping[str, Path]) -> bool:
    if not all(path.exists() for path in files.values()):
        return False
    try:
        record = read_json(files["record"])
    except LowshotError:
        return False
    found = {name: [content_id(path)] for name, path in files.items() if name != "record"}
    recorded = {name: [*ids.values()] for name, ids in record["outputs"].items()}
    made_for = record["identity"], record["choices"]
    return made_for == (order.job.identity, order.choices) and recorded == found


def restore(order: Order) -> bool:
    """Whether the outputs are now in place, from the shelf or from a duplicate of this job."""
    outputs = order.job.outputs
    if _is_this_result(order, outputs):
        return True
    if not _is_this_result(order, shelved := _shelved(outputs)):
        return False
    for name, path in outputs.items():
        path.unlink(missing_ok=True)
        path.hardlink_to(shelved[name])
    return True
