"""A single file that a user names in the config."""

from dataclasses import replace
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.pipeline.spec import Spec
from lowshot.pipeline.stamps import Stamps


def reading_file(spec: Spec, file: str, key: str, stamps: Stamps) -> Spec:
    """`spec` with the option `file`. Unlike an input, it counts by content and not by path."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise LowshotError(
            f"{key} is {file}, which is not a file. Give its whole path, or one from {Path.cwd()}."
        )
    try:
        stamp = stamps.of_files([path])
    except PermissionError as error:
        raise LowshotError(f"{key}: {error}. Check the permissions.") from error
    return replace(
        spec,
        settings=spec.settings | {"own_file": stamp},
        options=spec.options | {"file": str(path)},
    )
