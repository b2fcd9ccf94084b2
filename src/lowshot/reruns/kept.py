"""`.kept/<identity>/` in a protected job's folder: what the job has made under each identity.

That is a finished result which another has replaced, the working files of an unfinished one, and
the log and times of its attempts. Only `lowshot kept --clear` deletes any of it.
"""

import pickletools
import re
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

from lowshot.core.digests import digest
from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, read_json, write_text
from lowshot.core.job import CHECKPOINT, Job

FOLDER, ATTEMPTS, LOG, RESULT = ".kept", "attempts.json", "log", "result-"
_OWNER = "owner"  # the file that says whose working files are in the job's folder
_DIGITS = 16


def read_if_whole(path: Path) -> Json | None:
    with suppress(LowshotError, OSError, ValueError, AttributeError, TypeError):
        return read_json(path)
    return None


def has_own_folder(record: Path) -> bool:
    """Jobs that share one keep nothing, since two of them can have one identity."""
    return record.name == "record.json"


def _folder(record: Path, identity: str) -> Path:
    return record.with_name(FOLDER) / identity[:_DIGITS]


def _place(record: Path, identity: str, choices: Json) -> Path:
    return _folder(record, identity) / f"{RESULT}{digest(choices)[:8]}"


def folder_of(job: Job) -> Path:
    return _folder(job.outputs["record"], job.identity)


def place_of(job: Job) -> Path:
    """Where its finished result would be kept."""
    return _place(job.outputs["record"], job.identity, job.choices)


def place_for(record: Path, copy: Path) -> Path | None:
    """The same, for the result that has `copy` as its record."""
    found = read_if_whole(copy) or {}
    return _place(record, found["identity"], found["choices"]) if "identity" in found else None


def adopt_log(record: Path, run: Path) -> None:
    """Keep the log of a result that has none kept, before Snakemake deletes it."""
    log = Path(f"{run / 'logs' / record.parent.relative_to(run)}.log")
    place = place_for(record, record) if has_own_folder(record) else None
    if place and log.exists() and not place.with_name(LOG).exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(log, place.with_name(LOG))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def move(source: Path, target: Path) -> None:
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def _identity_in(checkpoint: Path) -> str | None:
    """Read from the head of its pickle, so that neither torch nor any tensor is loaded."""
    with suppress(OSError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(checkpoint) as archive:
        for name in (name for name in archive.namelist() if name.endswith("/data.pkl")):
            for _, value, _ in pickletools.genops(archive.read(name)):
                if isinstance(value, str) and re.match(f"[0-9a-f]{{{_DIGITS}}}", value):
                    return value
    return None


def owner_in(kept: Path) -> str | None:
    """The identity that last worked in the folder which holds `kept`."""
    file = kept / _OWNER
    return file.read_text(encoding="utf-8") if file.exists() else None


def take_over(job: Job, last_record: Path) -> None:
    """Put another identity's working files away, and bring this one's back."""
    record, mine = job.outputs["record"], folder_of(job)
    # The checkpoint goes last, as it names the owner should this be interrupted.
    working = {"finished": job.finished_parts, "tensorboard": job.metrics_folder}
    working[CHECKPOINT] = job.checkpoint
    owner = _identity_in(job.checkpoint) or owner_in(mine.parent)
    owner = owner or (read_if_whole(last_record) or {}).get("identity")
    if owner and (theirs := _folder(record, owner)) != mine:
        for name, path in working.items():
            if path and path.exists():
                move(path, theirs / name)
    write_text(mine.with_name(_OWNER), mine.name)
    for name, path in working.items():
        if path and (mine / name).exists() and not path.exists():
            move(mine / name, path)
