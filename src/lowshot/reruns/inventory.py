"""What a run keeps beside its present results, for `lowshot kept`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.job import CHECKPOINT
from lowshot.core.runs import in_run
from lowshot.reruns import kept
from lowshot.reruns.records import Records
from lowshot.reruns.shelf import shelf_of
from lowshot.reruns.staleness import CODE, DATA, Expected, changed_settings

_DROPPED = "the config has no such job"


class KeptItem(NamedTuple):
    job: str
    holds: str
    bytes: int
    seconds: float  # that it took to make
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


def _origin(made: Json, records: Records, run: Path) -> list[str]:
    """What tells a result from one with the same settings."""
    read = {
        in_run(f, run): id_ for files in made.get("inputs", {}).values() for f, id_ in files.items()
    }
    others = [m for f, id_ in read.items() if (m := records.maker.get(f)) and m.outputs[f] != id_]
    return [f"it was made from another result of {maker.name}" for maker in others[:1]]


def _item(plan: Expected, records: Records, record: Path, folder: Path) -> KeptItem:
    files = [path for path in folder.rglob("*") if path.is_file()]
    results = [path for path in files if path.name == "record"]
    has = {"result": results, "checkpoint": (folder / CHECKPOINT).exists()}
    made = kept.read_if_whole([*results, folder / kept.ATTEMPTS][0]) or {}
    found, shelf = _differences(plan, made), shelf_of(record)
    waits = shelf.exists() or bool(_differences(plan, kept.read_if_whole(record)))
    places = ", ".join(sorted({*map(str, made.get("options", {}).values())}))
    told = [f"its data was in {places}" if each == DATA and places else each for each in found]
    last_written = datetime.fromtimestamp(max(p.stat().st_mtime for p in files or [folder]), UTC)
    return KeptItem(
        job=" ".join(record.parent.relative_to(plan.run).parts),
        holds=" and ".join(name for name, there in has.items() if there) or "log",
        bytes=sum(path.lstat().st_size for path in files),
        seconds=sum(each["seconds"] for each in made.get("attempts", [made] if made else [])),
        date=made.get("finished", last_written.isoformat(timespec="seconds")),
        differs="; ".join(told or _origin(made, records, plan.run)) or "the same settings",
        folder=folder,
        # Later results were made from what is on the shelf.
        needed=found != [_DROPPED] if folder == shelf else waits and not found,
    )


def kept_items(plan: Expected, records: Records) -> Iterator[KeptItem]:
    for store in records.kept_folders:
        record = store.with_name("record.json")
        # The logs of the job's present result and attempt belong to the job itself.
        places = (kept.place_for(record, copy) for copy in (record, shelf_of(record) / "record"))
        present = {kept.owner_in(store), *(place.parent.name for place in places if place)}
        for folder in sorted(filter(Path.is_dir, store.iterdir())):
            parts = sorted(folder.glob(f"{kept.RESULT}*")) if folder.name in present else [folder]
            yield from (_item(plan, records, record, part) for part in parts)
    for record in records.displaced:
        made = kept.read_if_whole(shelf_of(record) / "record")
        if made and plan.protects(made["stage"]):
            yield _item(plan, records, record, shelf_of(record))
