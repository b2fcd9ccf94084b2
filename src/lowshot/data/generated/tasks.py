"""Text tasks for meta-training and for testing it, written as MetaICL's are published."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lowshot.core.files import Json
from lowshot.core.streams import shuffled, stream
from lowshot.data.generated.scenes import Scene, pick
from lowshot.data.names import target_names, task_names
from lowshot.data.settings import GeneratedData

Ask = Callable[[Scene], Sequence[Any]]

_SHOTS, _TARGET_SEEDS = 16, (100, 13, 21, 42, 87)
_FIRST_SCENE = 8_000_000  # clear of the ids of the images
_TASKS = {
    "scene_facts": Scene.visual_questions,
    "scene_knowledge": Scene.knowledge_questions,
    "scene_reasoning": Scene.reasoning_questions,
}


def _rows(task: str, ask: Ask, count: int, first_scene: int, seed: int) -> list[Json]:
    """The task's kind of question, about scenes that are described in words."""
    random, rows = stream(seed, "task", task), []
    for number in range(first_scene, first_scene + count):
        scene = Scene.numbered(number, seed)
        asked = pick(random, ask(scene))
        text = f"{scene.captions()[1]} Question: {asked.question} Answer:"
        rows.append({"task": task, "input": text, "output": f" {asked.answer}", "options": []})
    return rows


def _write(path: Path, rows: Sequence[Json]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def _write_target(task: str, ask: Ask, settings: GeneratedData, folder: Path) -> None:
    """New scenes, with the right answer and two others as options."""
    count = _SHOTS * len(_TARGET_SEEDS) + settings.task_rows
    rows = _rows(task, ask, count, _FIRST_SCENE + settings.task_rows, settings.seed)
    answers = sorted({row["output"].strip() for row in rows})
    for row in rows:
        row["output"] = right = row["output"].strip()
        wrong = shuffled([a for a in answers if a != right], 2, settings.seed, row["input"])
        row["options"] = sorted([right, *wrong])
    for seed in _TARGET_SEEDS:
        _write(folder / task / target_names(task, seed)[0], rows[:_SHOTS])
        del rows[:_SHOTS]
    _write(folder / task / target_names(task, None)[0], rows)


def write_metaicl(settings: GeneratedData, folder: Path) -> None:
    for task, ask in _TASKS.items():
        rows = _rows(task, ask, settings.task_rows, _FIRST_SCENE, settings.seed)
        _write(folder / task / task_names(task)[0], rows)
        _write_target(f"{task}_choice", ask, settings, folder)
