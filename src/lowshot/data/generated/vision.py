"""Scenes, written as COCO, VQAv2, OK-VQA and GQA are published."""

import json
from collections.abc import Callable
from pathlib import Path

from lowshot.data.generated.archives import write_zip
from lowshot.data.generated.scenes import Asked, Scene
from lowshot.data.settings import GeneratedData

_FIRST_ID = {"train": 1, "val": 2_000_001}
_GQA_ID_OFFSET = 4_000_000
_REFERENCES = 10


def _scenes(settings: GeneratedData, split: str, offset: int = 0) -> list[Scene]:
    count = settings.train_scenes if split == "train" else settings.val_scenes
    return [Scene.numbered(_FIRST_ID[split] + offset + n, settings.seed) for n in range(count)]


def _json(content: object) -> bytes:
    return json.dumps(content).encode()


def write_coco(settings: GeneratedData, folder: Path) -> None:
    annotations = {}
    for split in _FIRST_ID:
        named = {f"COCO_{split}2014_{s.id:012d}.jpg": s for s in _scenes(settings, split)}
        images = ((f"{split}2014/{name}", scene.jpeg()) for name, scene in named.items())
        write_zip(folder / f"{split}2014.zip", images)
        annotations[split] = {
            "images": [{"id": scene.id, "file_name": name} for name, scene in named.items()],
            "annotations": [
                {"id": scene.id * 10 + number, "image_id": scene.id, "caption": caption}
                for scene in named.values()
                for number, caption in enumerate(scene.captions())
            ],
        }
    for year in (2014, 2017):
        files = [(f"annotations/captions_{s}{year}.json", _json(a)) for s, a in annotations.items()]
        write_zip(folder / f"annotations_trainval{year}.zip", files)


def _vqa_files(
    settings: GeneratedData, split: str, ask: Callable[[Scene], list[Asked]]
) -> tuple[bytes, bytes]:
    questions, annotations = [], []
    for scene in _scenes(settings, split):
        for number, asked in enumerate(ask(scene)):
            keys = {"question_id": scene.id * 10 + number, "image_id": scene.id}
            answers = [{"answer_id": n + 1, "answer": asked.answer} for n in range(_REFERENCES)]
            questions.append({**keys, "question": asked.question})
            annotations.append({**keys, "answer_type": asked.answer_type, "answers": answers})
    return _json({"questions": questions}), _json({"annotations": annotations})


def write_vqav2(settings: GeneratedData, folder: Path) -> None:
    for split in _FIRST_ID:
        questions, annotations = _vqa_files(settings, split, Scene.visual_questions)
        for kind, name, content in (
            ("Questions", f"v2_OpenEnded_mscoco_{split}2014_questions.json", questions),
            ("Annotations", f"v2_mscoco_{split}2014_annotations.json", annotations),
        ):
            write_zip(folder / f"v2_{kind}_{split.title()}_mscoco.zip", [(name, content)])


def write_okvqa(settings: GeneratedData, folder: Path) -> None:
    for split in _FIRST_ID:
        names = f"OpenEnded_mscoco_{split}2014_questions", f"mscoco_{split}2014_annotations"
        contents = _vqa_files(settings, split, Scene.knowledge_questions)
        for name, content in zip(names, contents, strict=True):
            write_zip(folder / f"{name}.json.zip", [(f"{name}.json", content)])


def write_gqa(settings: GeneratedData, folder: Path) -> None:
    splits = {split: _scenes(settings, split, _GQA_ID_OFFSET) for split in _FIRST_ID}
    images = ((f"images/{s.id}.jpg", s.jpeg()) for scenes in splits.values() for s in scenes)
    write_zip(folder / "images.zip", images)
    files = []
    for split, scenes in splits.items():
        questions = {
            f"{scene.id}{number}": {
                "imageId": str(scene.id),
                "question": asked.question,
                "answer": asked.answer,
                "types": {"structural": asked.answer_type},
            }
            for scene in scenes
            for number, asked in enumerate(scene.reasoning_questions())
        }
        files.append((f"{split}_balanced_questions.json", _json(questions)))
    write_zip(folder / "questions1.2.zip", files)
