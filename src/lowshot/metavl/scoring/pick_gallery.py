"""Sampling the questions of the report's gallery, with every model's answers and prompts."""

from collections.abc import Sequence
from pathlib import Path

from lowshot.core.files import Json, write_json
from lowshot.core.job import Job
from lowshot.core.streams import shuffled
from lowshot.data.images import ImageStore
from lowshot.data.thumbnails import thumbnail
from lowshot.metavl.predict.demonstrations import ShotsOf, demonstrations_in
from lowshot.metavl.predict.prompts import turns
from lowshot.metavl.scoring.formats import ScoredPrediction
from lowshot.metavl.scoring.names import applicable, scorers_in
from lowshot.metavl.scoring.predictions import grouped, scored_rows
from lowshot.metavl.settings import Gallery, GalleryJob, Prompt

# About 9 and 3 kB for a photograph.
_QUERY_PIXELS, _SHOT_PIXELS, _QUALITY = 220, 96, 65


def sample(
    rows: Sequence[ScoredPrediction], settings: Gallery
) -> list[tuple[str, list[ScoredPrediction]]]:
    """How each chosen question was drawn, and all its rows. `rows` are of one dataset."""
    by_question = grouped(rows, lambda row: row["question_id"])
    order = shuffled(
        [by_question[key] for key in sorted(by_question)], None, settings.seed, "gallery"
    )
    drawn, rest = order[: settings.questions], order[settings.questions :]
    # At an accuracy of 1%, a uniform draw would show no right answer.
    solved = [each for each in rest if any(all(row["scores"].values()) for row in each)]
    return [("random", each) for each in drawn] + [
        ("solved", each) for each in solved[: settings.solved]
    ]


def _card(rows: Sequence[ScoredPrediction], prompt: Prompt, shots_of: ShotsOf) -> Json:
    # Models share their prompts, unless their encoders choose the shots.
    distinct = {tuple(row["shot_ids"]): row for row in rows}

    def prediction(row: ScoredPrediction) -> Json:
        saved = {scorer: applicable(scorer, row["scores"]) for scorer in scorers_in(row["scores"])}
        return {
            **{field: row[field] for field in ("model", "shots", "prediction")},
            "prompt": [*distinct].index(tuple(row["shot_ids"])),
            "scores": {scorer: row["scores"][name] for scorer, name in saved.items()},
            "matches": {scorer: row["matches"][name] for scorer, name in saved.items()},
        }

    return {
        **{key: rows[0][key] for key in ("question_id", "image", "question", "answer", "answers")},
        "prompts": [turns(prompt, row, shots_of(row)) for row in distinct.values()],
        "predictions": [*map(prediction, rows)],
    }


def _thumbnails(cards: Sequence[Json], images: ImageStore) -> dict[str, str]:
    shown = (turn for card in cards for prompt in card["prompts"] for turn in prompt)
    sides = {turn["image"]: _SHOT_PIXELS for turn in shown}
    sides |= {card["image"]: _QUERY_PIXELS for card in cards}
    return {image: thumbnail(images, image, side, _QUALITY) for image, side in sides.items()}


def pick_gallery(settings: GalleryJob, job: Job) -> None:
    scored = grouped(scored_rows(job.inputs["scored"]), lambda row: row["dataset"])
    datasets, folders = {}, job.options["question_images"].items()
    for (dataset, folder), questions in zip(folders, job.inputs["questions"], strict=True):
        shots_of = demonstrations_in(questions)
        cards = [
            {"drawn": drawn} | _card(rows, settings.prompt, shots_of)
            for drawn, rows in sample(scored[dataset], settings)
        ]
        datasets[dataset] = {
            "questions": cards,
            "thumbnails": _thumbnails(cards, ImageStore(Path(folder))),
        }
    write_json(job.outputs["gallery"], {"seed": settings.seed, "datasets": datasets})
