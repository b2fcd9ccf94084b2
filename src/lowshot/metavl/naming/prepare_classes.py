"""Images of known classes, from COCO's annotations or from a user's folder of folders."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import cast

from PIL import Image

from lowshot.core.digests import sha256
from lowshot.core.errors import LowshotError
from lowshot.core.job import Job
from lowshot.core.parquet import read_table, write_rows
from lowshot.core.streams import shuffled
from lowshot.data.folder import DatasetFolder
from lowshot.data.images import ImageStore, image_id
from lowshot.data.names import caption_names, instance_names
from lowshot.metavl.data.json_records import read_records, text_field
from lowshot.metavl.data.prepare_captions import read_captions
from lowshot.metavl.naming.formats import ClassImage
from lowshot.metavl.naming.settings import ClassesJob

# Photographs that Pillow has no reader for. They are refused, and not passed over.
_OTHER_PHOTOGRAPHS = (".heic", ".heif", ".jxl", ".dng")
_NOT_PHOTOGRAPHS = (".pdf", ".h5", ".hdf", ".mpg", ".mpeg", ".ps", ".eps", ".ico")


def _any_of(words: list[str]) -> re.Pattern[str]:
    """Singular or plural."""
    return re.compile(rf"\b({'|'.join(map(re.escape, words))})(e?s)?\b", re.IGNORECASE)


def sole_classes(texts: Mapping[str, list[str]], settings: ClassesJob) -> dict[str, str]:
    """The class of each image whose texts name one class and no other."""
    patterns = {kind: _any_of([kind, *words]) for kind, words in settings.classes.items()}
    ignored, found = _any_of(settings.ignore), {}
    for image, each in texts.items():
        text = ignored.sub(" ", ". ".join(each)) if settings.ignore else ". ".join(each)
        if len(named := [kind for kind, words in patterns.items() if words.search(text)]) == 1:
            found[image] = named[0]
    return found


def _instances(folder: DatasetFolder, year: int) -> dict[str, list[str]]:
    file, found = folder.require(instance_names(year)), defaultdict(list)
    names = dict(read_records(file, "categories", lambda r: (r["id"], text_field(r, "name"))))
    pairs = read_records(
        file, "annotations", lambda r: (image_id(r["image_id"]), names[r["category_id"]])
    )
    for image, name in pairs:
        found[image].append(name)
    return found


def _of_coco(settings: ClassesJob, root: Path, trained_on: Container[str]) -> Iterator[ClassImage]:
    folder, year = DatasetFolder(root), cast(int, settings.year)
    captions = read_captions(folder.require(caption_names("val", year)))
    texts = _instances(folder, year) if settings.source == "instances" else captions
    for image, kind in sorted(sole_classes(texts, settings).items()):
        if image in captions and image not in trained_on:
            yield {"image": image, "kind": kind, "text": captions[image][0].strip()}


def folder_images(root: Path) -> list[Path]:
    suffixes = {*Image.registered_extensions(), *_OTHER_PHOTOGRAPHS} - {*_NOT_PHOTOGRAPHS}
    return [file for file in DatasetFolder(root).files if file.suffix.lower() in suffixes]


def _of_folders(root: Path) -> Iterator[ClassImage]:
    """A copy of an image counts once, or it could be its own shot."""
    first_with: dict[str, Path] = {}
    for file in folder_images(root):
        path = file.relative_to(root)
        if len(path.parts) == 1:
            raise LowshotError(f"{file} is in no class's folder. Move it into one, or away.")
        if len(path.parts) > 2 and path.parts[0].lower() in ("train", "val", "valid", "test"):
            raise LowshotError(
                f"{root / path.parts[0]} is a split, and would be taken for a class. Give it, or "
                "another folder that holds the classes' folders, as `images`."
            )
        first = first_with.setdefault(sha256(file), path)
        if first.parts[0] != path.parts[0]:
            raise LowshotError(f"{root / first} and {file} are the same image, in two classes.")
        if first == path:
            name = path.parts[0].replace("_", " ")
            yield {"image": path.as_posix(), "kind": name, "text": name}


def _require_enough(root: Path, classes: Mapping[str, list[ClassImage]], fewest: int) -> None:
    if len(classes) < 2:
        raise LowshotError(
            f"{root} has images of {len(classes)} class(es). Naming needs at least two, each in a "
            "folder of its name."
        )
    if small := [f"{kind} has {len(rows)}" for kind, rows in classes.items() if len(rows) < fewest]:
        raise LowshotError(
            f"each class in {root} needs {fewest} different images, one more than its shots, and "
            f"{', '.join(small[:10])}. Add images, or lower metavl.naming.shots."
        )


def in_split(kinds: list[str], split: str) -> list[str]:
    """Every third class is for choosing a recipe, and the others are for reporting it."""
    held_out = sorted(kinds)[2::3]
    return [k for k in sorted(kinds) if split == "all" or (k in held_out) == (split != "test")]


def prepare_classes(settings: ClassesJob, job: Job) -> None:
    root, classes = job.folder("images"), defaultdict(list)
    if settings.source == "folders":
        found = _of_folders(root)
    else:
        trained_on = {*read_table(job.input("captions"), "train")["image"].to_pylist()}
        found = _of_coco(settings, job.folder("data"), trained_on)
    for row in found:
        classes[row["kind"]].append(row)
    if settings.source == "folders":
        _require_enough(root, classes, settings.fewest_images)
    rows = [
        row
        for kind in in_split([*(settings.classes or classes)], settings.split)
        if len(classes[kind]) >= settings.fewest_images
        for row in shuffled(classes[kind], settings.images_per_class, settings.seed, "class", kind)
    ]
    checked = ImageStore(root).check(row["image"] for row in rows)
    write_rows(job.outputs["classes"], rows, images=checked)
