"""What a run keeps beside its present results, for `lowshot kept`."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.reruns import kept
from lowshot.reruns.records import Records
from lowshot.reruns.shelf import Shelf
from lowshot.reruns.staleness import Expected, changed_settings


class KeptItem(NamedTuple):
    job: str
    holds: str
    bytes: int
    date: str
    differs: str  # from what the run's last start would make
    folder: Path
    # The last result of a job that has not finished since. Later results were made from it.
    needed: bool = False


def _differs(plan: Expected, made: Json | None) -> str:
    if not made:
        return "its settings were not recorded"
    with suppress(LookupError, LowshotError):
        now = plan.job(made["stage"], made["wildcards"])
        found = changed_settings(now, made["settings"] | made["choices"])
        if made["code"] != plan.code(now):
            found.append("its code changed")
        return "; ".join(found) or "the same settings, and perhaps other inputs"
    return "the config has no such job, or its data is not here"


def _item(plan: Expected, record: Path, folder: Path) -> KeptItem:
    files = [path for path in folder.rglob("*") if path.is_file()]
    records = [path for path in files if path.name == "record"]
    has = {"result": records, "checkpoint": (folder / "checkpoint.pt").exists()}
    newest = max(path.stat().st_mtime for path in files or [folder])
    return KeptItem(
        job=" ".join(record.parent.relative_to(plan.run).parts),
        holds=" and ".join(name for name, found in has.items() if found) or "log",
        bytes=sum(path.stat().st_size for path in files),
        date=datetime.fromtimestamp(newest).strftime("%Y-%m-%d %H:%M"),
        differs=_differs(plan, kept.read_if_whole([*records, folder / kept.ATTEMPTS][0])),
        folder=folder,
    )


def kept_items(plan: Expected, records: Records) -> Iterator[KeptItem]:
    for store in records.kept_folders:
        record, present = store.with_name("record.json"), kept.owner_in(store)
        for folder in sorted(filter(Path.is_dir, store.iterdir())):
            # The present identity's log and attempts belong to the job itself.
            parts = sorted(folder.glob(f"{kept.RESULT}*")) if folder.name == present else [folder]
            yield from (_item(plan, record, part) for part in parts)
    for record in records.displaced:
        shelf = Shelf({"record": record}, protected=True).folder
        made = kept.read_if_whole(shelf / "record")
        if made and plan.protects(made["stage"]):
            yield _item(plan, record, shelf)._replace(needed=True)
