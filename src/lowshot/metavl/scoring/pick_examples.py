"""Choosing the real examples that the figures show, with thumbnails of their images."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from lowshot.core.files import Json, read_json, write_json
from lowshot.core.job import Job
from lowshot.core.streams import shuffled
from lowshot.data.images import ImageStore
from lowshot.data.thumbnails import thumbnail
from lowshot.metavl.data.formats import QuestionFields
from lowshot.metavl.judging.judgements import JudgedAnswer, read_judgements, votes_of
from lowshot.metavl.predict.demonstrations import demonstrations_in
from lowshot.metavl.scoring.formats import ScoredPrediction
from lowshot.metavl.scoring.names import applicable, leading
from lowshot.metavl.scoring.predictions import scored_rows
from lowshot.metavl.scoring.rules import short_answer
from lowshot.metavl.scoring.vqa_metric import normalise
from lowshot.metavl.settings import ExamplesJob

_THUMBNAIL_PIXELS = 320


def _thumbnail(images: ImageStore, image: str) -> str:
    return thumbnail(images, image, _THUMBNAIL_PIXELS, quality=88)


def _varied(rows: Sequence[ScoredPrediction], count: int) -> list[ScoredPrediction]:
    """The first rows, but those with an answer not yet seen come before the rest."""
    first_with_answer: dict[str, ScoredPrediction] = {}
    for row in rows:
        first_with_answer.setdefault(row["answer"], row)
    return sorted(rows, key=lambda row: row is not first_with_answer[row["answer"]])[:count]


def choose(
    rows: Sequence[ScoredPrediction],
    settings: ExamplesJob,
    votes: Mapping[JudgedAnswer, Sequence[bool]],
) -> dict[str, list[ScoredPrediction]]:
    """Examples of each kind among one dataset's scored rows, at its highest shot count."""
    scorer = applicable(leading(settings.scorer, rows[0]["scores"]), rows[0]["scores"])
    most = max(row["shots"] for row in rows)
    rows = shuffled([row for row in rows if row["shots"] == most], None, settings.seed, "examples")

    def is_a_reference(row: ScoredPrediction) -> bool:
        answer = short_answer(row["prediction"])
        return answer not in ("", "yes", "no") and answer in map(normalise, row["answers"])

    right = [row for row in rows if row["scores"][scorer] > 0]
    # Those that every scorer accepts first: one rule's quirk makes a poor success.
    plain = [row for row in rows if all(row["scores"].values())]
    successes = _varied(plain, settings.per_figure)
    successes += _varied([r for r in right if not all(r["scores"].values())], settings.per_figure)
    wrong = [row for row in rows if row["scores"][scorer] == 0]
    accepted = [row for row in wrong if fmean(votes.get(JudgedAnswer.of(row), [False])) > 0.5]
    unjudged = [row for row in wrong if JudgedAnswer.of(row) not in votes]
    return {
        "any": rows[:1],
        "successes": successes[: settings.per_figure],
        # From the end, or a weak model's failure would repeat `any`.
        "failures": [row for row in rows if not any(row["scores"].values())][-1:],
        "accepted": _varied(accepted, settings.per_figure),
        "disputed": _varied([*filter(is_a_reference, unjudged)], settings.per_figure),
    }


def _illustrated(
    kinds: dict[str, list[ScoredPrediction]], questions: Path, images: ImageStore
) -> dict[str, list[Json]]:
    shots_of = demonstrations_in(questions)

    def shown(row: QuestionFields) -> Json:
        texts = {field: row[field] for field in ("image", "question", "answer")}
        return {**texts, "thumbnail": _thumbnail(images, row["image"])}

    def example(row: ScoredPrediction) -> Json:
        return {**row, **shown(row), "demonstrations": [*map(shown, shots_of(row))]}

    return {kind: [*map(example, rows)] for kind, rows in kinds.items()}


def pick_examples(settings: ExamplesJob, job: Job) -> None:
    scored = scored_rows(job.inputs["scored"])
    votes = votes_of(map(read_judgements, job.inputs.get("judgements", [])))
    datasets = {}
    folders = job.options["question_images"].items()
    for (dataset, folder), questions in zip(folders, job.inputs["questions"], strict=True):
        kinds = choose([row for row in scored if row["dataset"] == dataset], settings, votes)
        datasets[dataset] = _illustrated(kinds, questions, ImageStore(Path(folder)))
    caption = read_json(job.input("align_metrics"))["example"]
    caption["thumbnail"] = _thumbnail(ImageStore(job.folder("caption_images")), caption["image"])
    meta_metrics = job.optional_input("meta_metrics")
    episode = read_json(meta_metrics)["example"] if meta_metrics else None
    examples = {"episode": episode, "caption": caption, "datasets": datasets}
    write_json(job.outputs["examples"], examples)
