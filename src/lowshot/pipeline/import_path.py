"""How a job finds the code that was fingerprinted, also in a conda environment that lacks it."""

import shutil
from contextlib import suppress
from pathlib import Path

from lowshot.core.digests import digest
from lowshot.reruns.fingerprint import PACKAGE


def import_path(use_conda: bool) -> Path | None:
    """A folder for PYTHONPATH that holds this package alone, if jobs need one."""
    if PACKAGE.parent.name == "src":
        return PACKAGE.parent
    if not use_conda:
        return None
    # Not site-packages itself, whose libraries would hide the pinned ones of the environment.
    link = Path(".snakemake", "lowshot", "import", digest(str(PACKAGE))[:16], PACKAGE.name)
    if link.is_dir() and not link.is_symlink():  # .snakemake/ was copied with its links followed
        shutil.rmtree(link)
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(PACKAGE, target_is_directory=True)
    return link.parent
