"""Prepares generated files of the official sizes through the real rules, and reports memory."""

import io
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image
from tabulate import tabulate

from lowshot.core.files import Json, read_json

ROOT = Path(__file__).resolve().parents[1]
# Of each split: images, then questions or captions.
VQA = {"train": (82_783, 443_757), "val": (40_504, 214_354)}
GQA = {"train": (72_140, 943_000), "val": (10_234, 132_062)}
CAPTIONS = {"train": (118_287, 591_753), "val": (5_000, 25_014)}
_GQA_IMAGES, _COCO_IMAGES = 148_854, 123_287
_JOBS = ["prepare_captions", "prepare_questions/vqa", "prepare_questions/gqa"]


def _write_images(path: Path, names: Iterable[str]) -> None:
    """Tiny ones: images are decoded one at a time, so only their number costs memory."""
    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "JPEG")
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, picture.getvalue())


def _write_json(path: Path, start: str, items: Iterator[str], end: str) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as file:
        file.write(start + next(items))
        file.writelines(f",{item}" for item in items)
        file.write(end)


def _write_list(path: Path, key: str, records: Iterable[Json]) -> None:
    _write_json(path, f'{{"{key}": [', map(json.dumps, records), "]}")


def _text(number: int) -> str:
    return f"What is the colour of the object beside number {number}?"


def _annotation(number: int) -> Json:
    answers = [
        {"answer": f"answer {number * n % 160_000}", "answer_confidence": "yes", "answer_id": n}
        for n in range(1, 11)
    ]
    majority = {"multiple_choice_answer": f"answer {number % 22_000}", "answer_type": "other"}
    return {"question_id": number, "answers": answers, **majority}


def _gqa_item(number: int, images: int) -> str:
    record = {
        "imageId": str(number % images),
        "question": _text(number),
        "answer": f"answer {number % 1_800}",
        "types": {"structural": "query", "semantic": "attr", "detailed": "directWhich"},
        # Stands for the fields that are not read.
        "semantic": [{"operation": "select", "dependencies": [0], "argument": "x" * 150}] * 3,
    }
    return f'"{number}": {json.dumps(record)}'


def write_data(root: Path) -> None:
    _write_images(
        root / "coco/images.zip", (f"COCO_train2014_{n:012}.jpg" for n in range(_COCO_IMAGES))
    )
    _write_images(root / "gqa/images.zip", (f"images/{n}.jpg" for n in range(_GQA_IMAGES)))
    for split, (images, count) in CAPTIONS.items():
        captions = ({"image_id": n % images, "caption": _text(n)} for n in range(count))
        _write_list(root / f"coco/captions_{split}2017.json", "annotations", captions)
    for split, (images, count) in VQA.items():
        asked = (
            {"question_id": n, "image_id": n % images, "question": _text(n)} for n in range(count)
        )
        stem = f"mscoco_{split}2014"
        _write_list(root / f"vqav2/v2_OpenEnded_{stem}_questions.json", "questions", asked)
        answered = map(_annotation, range(count))
        _write_list(root / f"vqav2/v2_{stem}_annotations.json", "annotations", answered)
    for split, (images, count) in GQA.items():
        items = (_gqa_item(n, images) for n in range(count))
        _write_json(root / f"gqa/{split}_balanced_questions.json", "{", items, "}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, drawn = Path(name), {"subset": None}
        write_data(folder)
        config = {"data_root": ".", "metavl": {"datasets": {"vqa": drawn, "gqa": drawn}}}
        (folder / "config.json").write_text(json.dumps(config))
        rows = []
        for job in _JOBS:
            record = f"results/paper/{job}/record.json"
            command = [sys.executable, "-m", "snakemake", record, "--snakefile", ROOT / "Snakefile"]
            log = subprocess.check_output(
                [*map(str, command), "--cores", "1", "--configfile", "config.json"],
                cwd=folder,
                stderr=subprocess.STDOUT,
                text=True,
            )
            stated, found = int(re.findall(r"mem_mb=(\d+)", log)[0]), read_json(folder / record)
            rows.append((job, found["peak_memory_mb"], stated, found["seconds"]))
    print(tabulate(rows, ["job", "peak MB", "the rule's mem_mb", "seconds"]))
    sys.exit(any(peak > stated for _, peak, stated, _ in rows))


if __name__ == "__main__":
    main()
