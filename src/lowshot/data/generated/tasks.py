"""Text tasks for meta-training, written as MetaICL's are published."""

import json
from pathlib import Path

from lowshot.core.streams import stream
from lowshot.data.generated.scenes import Scene, pick
from lowshot.data.names import task_names
from lowshot.data.settings import GeneratedData

_FIRST_SCENE = 8_000_000  # clear of the ids of the images
_TASKS = {
    "scene_facts": Scene.visual_questions,
    "scene_knowledge": Scene.knowledge_questions,
    "scene_reasoning": Scene.reasoning_questions,
}


def write_metaicl(settings: GeneratedData, folder: Path) -> None:
    """Each task asks its kind of question about a scene that is described in words."""
    for task, ask in _TASKS.items():
        random = stream(settings.seed, "task", task)
        lines = []
        for number in range(settings.task_rows):
            scene = Scene.numbered(_FIRST_SCENE + number, settings.seed)
            asked = pick(random, ask(scene))
            text = f"{scene.captions()[1]} Question: {asked.question} Answer:"
            row = {"task": task, "input": text, "output": f" {asked.answer}", "options": []}
            lines.append(json.dumps(row) + "\n")
        (folder / task).mkdir()
        (folder / task / task_names(task)[0]).write_text("".join(lines), encoding="utf-8")
