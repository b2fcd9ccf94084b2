"""Identifying a user's own files by content, so that an edit reruns and a move does not."""

import json
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lowshot.core.digests import content_id, digest
from lowshot.core.files import write_text
from lowshot.data.folder import IMAGE_SUFFIXES, DatasetFolder, naming_damage
from lowshot.data.names import REVIEW_PATH


class Stamps:
    def __init__(self, cache: Path) -> None:
        """`cache` keeps each file's digests with its size and times, so a file is read once."""
        self._cache = cache
        self._known: dict[str, list[Any]] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(cache.read_text(encoding="utf-8"))

    def _ids(
        self, paths: Iterable[Path], purpose: str, identify: Callable[[Path], str | None]
    ) -> list[str]:
        ids, learnt = [], False
        for path in paths:
            status, key = path.stat(), f"{path.resolve()} {purpose}"
            state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            if self._known.get(key, [])[:-1] != state:
                self._known[key], learnt = [*state, identify(path)], True
            ids.append(self._known[key][-1])
        if learnt:
            with suppress(OSError):  # a folder that is not ours to write in
                write_text(self._cache, json.dumps(self._known))
        return [*filter(None, ids)]

    def content_ids(self, paths: Iterable[Path]) -> list[str]:
        return self._ids(paths, "whole", content_id)

    def of_files(self, paths: Iterable[Path]) -> str:
        return digest(self.content_ids(paths))[:16]

    def of_tables(self, folder: DatasetFolder, wanted: Sequence[Sequence[str]]) -> str:
        """Each of `wanted` is one file's possible names."""
        loose = [folder.find_loose(names) for names in wanted]
        files = self.of_files(member.path for member in loose if member)
        if all(loose):
            return files
        names = tuple(f"/{name}" for each in wanted for name in each)
        archived = self._ids(folder.archives, digest(names), partial(_archive_id, endings=names))
        reviews = [path for path in folder.files if REVIEW_PATH.search(path.as_posix())]
        if not (reviews or archived):
            raise folder.missing(wanted[loose.index(None)])
        return digest([files, archived, _by_size(reviews)])[:16]

    def of_images(self, folder: DatasetFolder) -> str:
        zips = [path for path in folder.archives if path.suffix == ".zip"]
        archived = self._ids(zips, "images", partial(_archive_id, endings=IMAGE_SUFFIXES))
        images = [path for path in folder.files if path.suffix.lower() in IMAGE_SUFFIXES]
        return digest([archived, _by_size(images)])[:16]


def _archive_id(path: Path, endings: tuple[str, ...]) -> str | None:
    """None for a zip with no member of these endings. A tar has no index, so it counts whole."""
    if path.suffix != ".zip":
        return content_id(path)
    endings = tuple(ending.lower() for ending in endings)
    with naming_damage(path), zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if f"/{m.filename}".lower().endswith(endings)]
    return digest([(m.filename, m.CRC) for m in members]) if members else None


def _by_size(paths: Sequence[Path]) -> list[tuple[str, int]]:
    """Reading a hundred thousand small files would stall every dry run."""
    return [(f"{path.parent.name}/{path.name}", path.stat().st_size) for path in paths]
