"""A single file that a user names in the config. It counts by content, and not by path."""

from dataclasses import replace
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.planned_job import PlannedJob
from lowshot.pipeline.origins import Located
from lowshot.reruns.stamps import Stamps


def locate_file(file: str, key: str, stamps: Stamps) -> Located:
    """`key` is its place in the config."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise LowshotError(
            f"{key} is {file}, which is not a file. Give its whole path, or one from {Path.cwd()}."
        )
    try:
        return Located(str(path), stamp=stamps.of_files([path]))
    except PermissionError as error:
        raise LowshotError(f"{key}: {error}. Check the permissions.") from error


def reading_file(job: PlannedJob, file: str, key: str, stamps: Stamps) -> PlannedJob:
    """`job` with the option `file`."""
    found = locate_file(file, key, stamps)
    return replace(
        job,
        settings=job.settings | {"own_file": found.stamp},
        options=job.options | {"file": found.folder},
    )
