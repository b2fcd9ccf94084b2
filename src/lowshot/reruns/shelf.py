"""Holding on to a finished result while Snakemake deletes it to run its job again.

It does so after a change of settings that may be a slip; downstream of any job that ran, even if
that job's output came out the same; and to a job that finished after Snakemake itself was killed.
The shelf has the result until another has been accepted. A protected stage's is then kept for good.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from lowshot.core.digests import content_id
from lowshot.core.files import atomic
from lowshot.core.job import CHECKPOINT, Job
from lowshot.core.runs import in_run, twin_of
from lowshot.reruns import kept

_SUFFIX = ".previous"


def shelf_of(record: Path) -> Path:
    return record.with_name(f".{record.stem}{_SUFFIX}")


def record_behind(folder: Path) -> Path | None:
    """The record whose shelf this hidden folder is, if it is one."""
    return folder.with_name(f"{folder.stem[1:]}.json") if folder.suffix == _SUFFIX else None


def _link(source: Path, target: Path) -> None:
    if source.is_symlink():  # into Snakemake's cache
        target.symlink_to(source.resolve())
        return
    try:
        target.hardlink_to(source)  # which takes no room
    except OSError:  # some network and removable disks have none
        shutil.copyfile(source, target)


class Shelf:
    """One job's. Its files go by their outputs' keys, since two may have one name."""

    def __init__(self, outputs: Mapping[str, Path], protected: bool) -> None:
        self._outputs, self._record = outputs, outputs["record"]
        self._protected = protected and kept.has_own_folder(self._record)
        self.folder = shelf_of(self._record)
        self._forced = self.folder / ".forced"

    def _is_in_place(self) -> bool:
        return all(path.exists() for path in self._outputs.values())

    def _place_for(self, record: Path) -> Path | None:
        return kept.place_for(self._record, record) if self._protected else None

    def release(self) -> None:
        """Empty the shelf, if the job has a result. From then on, deleting that deletes it."""
        if not (self.folder.exists() and self._is_in_place()):
            return
        self._forced.unlink(missing_ok=True)
        place = self._place_for(self.folder / "record")
        if place and place != self._place_for(self._record):
            kept.move(self.folder, place)
        else:
            shutil.rmtree(self.folder)

    def set_aside(self) -> None:
        """Shelve the result that is in place, if there is one."""
        if not self._is_in_place():
            return
        self.release()
        self.folder.mkdir()  # even if it stays empty, it tells that a result may be gone
        if all(path.is_file() for path in self._outputs.values()):
            for name, path in self._outputs.items():
                _link(path, self.folder / name)

    def force(self, wanted: bool) -> None:
        """A forced job takes no earlier result. One that has saved a checkpoint stays forced."""
        if wanted:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._forced.touch()
        elif not self._record.with_name(CHECKPOINT).exists():
            self._forced.unlink(missing_ok=True)

    def restore(self, job: Job) -> bool:
        """Whether an earlier result of this very job was found, and is now in place."""
        for path in self._outputs.values():
            if not path.is_dir():
                path.unlink(missing_ok=True)
        if self._forced.exists():
            if self._protected and not self._forced.read_bytes():  # on the first attempt alone
                kept.remove(job.finished_parts)
                self._forced.write_text("begun")
            return False
        for folder in [self.folder, *([kept.place_of(job)] if self._protected else [])]:
            if self._are_result_of(job, {name: folder / name for name in self._outputs}):
                for name, path in self._outputs.items():
                    _link(folder / name, path)
                return True
        return self._protected and self._copy_from_twin(job)

    def _copy_from_twin(self, job: Job) -> bool:
        """A run and its rehearsal prepare their data once. No links, which would share dates."""
        files = {name: in_run(str(path), twin_of(job.run)) for name, path in self._outputs.items()}
        if found := not job.rehearses and self._are_result_of(job, files):
            for name, path in self._outputs.items():
                with atomic(path) as partial:
                    shutil.copyfile(files[name], partial)
        return found

    def _are_result_of(self, job: Job, files: Mapping[str, Path]) -> bool:
        if not all(path.exists() for path in files.values()):
            return False
        record = kept.read_if_whole(files["record"])
        if not record or (record["identity"], record["choices"]) != (job.identity, job.choices):
            return False
        recorded = {name: [*ids.values()] for name, ids in record["outputs"].items()}
        return recorded == {n: [content_id(path)] for n, path in files.items() if n != "record"}
