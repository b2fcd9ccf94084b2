"""Identifying a user's own files by content, so that an edit reruns and a move does not."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from lowshot.core.digests import content_id, digest
from lowshot.core.files import write_text
from lowshot.data.folder import IMAGE_SUFFIXES, DatasetFolder
from lowshot.data.names import REVIEW_PATH


class Stamps:
    def __init__(self, cache: Path) -> None:
        """`cache` keeps each file's digest with its size and times, so a file is read once."""
        self._cache = cache
        self._known: dict[str, list[int | str]] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(cache.read_text(encoding="utf-8"))

    def of_files(self, paths: Iterable[Path]) -> str:
        ids, learnt = [], False
        for path in paths:
            status, key = path.stat(), str(path.resolve())
            state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            if self._known.get(key, [])[:-1] != state:
                self._known[key], learnt = [*state, content_id(path)], True
            ids.append(self._known[key][-1])
        if learnt:
            write_text(self._cache, json.dumps(self._known))
        return digest(ids)[:16]

    def of_tables(self, folder: DatasetFolder, wanted: Sequence[Sequence[str]]) -> str:
        """Each of `wanted` is one file's possible names."""
        loose = [folder.find_loose(names) for names in wanted]
        files = [member.path for member in loose if member]
        if all(loose):
            return self.of_files(files)
        reviews = [path for path in folder.files if REVIEW_PATH.search(path.as_posix())]
        if not (reviews or folder.archives):
            raise folder.missing(wanted[loose.index(None)])
        return digest([self.of_files(files + folder.archives), _by_size(reviews)])[:16]

    def of_images(self, folder: DatasetFolder) -> str:
        images = [path for path in folder.files if path.suffix.lower() in IMAGE_SUFFIXES]
        return digest([self.of_files(folder.archives), _by_size(images)])[:16]


def _by_size(paths: Sequence[Path]) -> list[tuple[str, int]]:
    """Reading a hundred thousand small files would stall every dry run."""
    return [(f"{path.parent.name}/{path.name}", path.stat().st_size) for path in paths]
