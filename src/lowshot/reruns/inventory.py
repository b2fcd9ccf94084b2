"""What a run keeps beside its present results, for `lowshot kept`."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.job import CHECKPOINT
from lowshot.reruns import kept
from lowshot.reruns.records import Records
from lowshot.reruns.shelf import shelf_of
from lowshot.reruns.staleness import CODE, Expected, changed_settings

_DROPPED = "the config has no such job"


class KeptItem(NamedTuple):
    job: str
    holds: str
    bytes: int
    date: str
    differs: str  # from what the run's last start would make
    folder: Path
    needed: bool  # by a job that has yet to finish, and may take it back


def _differences(plan: Expected, made: Json | None) -> list[str]:
    if not made:
        return ["its settings were not recorded"]
    try:
        now = plan.job(made["stage"], made["wildcards"])
    except LookupError:
        return [_DROPPED]
    except LowshotError:
        return ["its data is not here to compare"]
    code = [CODE] if made["code"] != plan.code(now) else []
    return changed_settings(now, made["settings"] | made["choices"]) + code


def _item(plan: Expected, record: Path, folder: Path) -> KeptItem:
    files = [path for path in folder.rglob("*") if path.is_file()]
    records = [path for path in files if path.name == "record"]
    has = {"result": records, "checkpoint": (folder / CHECKPOINT).exists()}
    newest = max(path.stat().st_mtime for path in files or [folder])
    found = _differences(plan, kept.read_if_whole([*records, folder / kept.ATTEMPTS][0]))
    shelf = shelf_of(record)
    waits = shelf.exists() or bool(_differences(plan, kept.read_if_whole(record)))
    return KeptItem(
        job=" ".join(record.parent.relative_to(plan.run).parts),
        holds=" and ".join(name for name, there in has.items() if there) or "log",
        bytes=sum(path.lstat().st_size for path in files),
        date=datetime.fromtimestamp(newest).strftime("%Y-%m-%d %H:%M"),
        differs="; ".join(found) or "the same settings" + (not waits) * ", and other inputs",
        folder=folder,
        # Later results were made from what is on the shelf.
        needed=found != [_DROPPED] if folder == shelf else waits and not found,
    )


def kept_items(plan: Expected, records: Records) -> Iterator[KeptItem]:
    for store in records.kept_folders:
        record, present = store.with_name("record.json"), kept.owner_in(store)
        for folder in sorted(filter(Path.is_dir, store.iterdir())):
            # The present identity's log and attempts belong to the job itself.
            parts = sorted(folder.glob(f"{kept.RESULT}*")) if folder.name == present else [folder]
            yield from (_item(plan, record, part) for part in parts)
    for record in records.displaced:
        made = kept.read_if_whole(shelf_of(record) / "record")
        if made and plan.protects(made["stage"]):
            yield _item(plan, record, shelf_of(record))
