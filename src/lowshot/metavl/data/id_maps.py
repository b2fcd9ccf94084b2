"""Which COCO image, if any, each image of another dataset is."""

from pathlib import Path
from typing import Any

from lowshot.data.folder import Member
from lowshot.data.images import image_id
from lowshot.data.tables.reader import read_columns
from lowshot.metavl.data.json_records import read_records


def read_coco_ids(path: Path) -> dict[str, str | None]:
    """From Visual Genome's image_data.json, or from a table of `image_id` and `coco_id`."""
    member = Member(path)

    def pair(record: Any) -> list[str]:
        return [str(record["image_id"]), str(record["coco_id"] or "")]

    if member.name.endswith(".json"):
        pairs = read_records(member, "", pair)
    else:
        pairs = [cells for _, cells in read_columns(member, ["image_id", "coco_id"])]
    return {
        image_id(image.strip()): image_id(coco.strip()) if coco.strip() else None
        for image, coco in pairs
    }
