"""Scoring one model's saved predictions by every rule."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from lowshot.core.files import read_json, read_json_lines, write_json, write_json_lines
from lowshot.core.job import Job
from lowshot.metavl.predict.formats import Prediction
from lowshot.metavl.scoring.copying import copying
from lowshot.metavl.scoring.formats import ScoredPrediction, ScoredRun, ScoresFile
from lowshot.metavl.scoring.intervals import estimate, estimates
from lowshot.metavl.scoring.matching import Embedder
from lowshot.metavl.scoring.predictions import grouped, scores_of
from lowshot.metavl.scoring.rules import score_outputs
from lowshot.metavl.settings import Intervals, ScoreJob


def score_predictions(settings: ScoreJob, job: Job) -> list[ScoredPrediction]:
    """Each prediction, with its score and matched candidate under each scorer."""
    embedder = Embedder(str(job.input("embedder").parent))
    candidates = dict(zip(settings.datasets, map(read_json, job.inputs["candidates"]), strict=True))
    scored: list[ScoredPrediction] = []
    for path in job.inputs["predictions"]:
        rows = cast(list[Prediction], read_json_lines(path))
        dataset = rows[0]["dataset"]
        match = partial(embedder.nearest, candidates[dataset]["candidates"])
        outputs = [row["prediction"] for row in rows]
        stemmed, own = dataset in settings.stemmed, dataset in settings.own
        verdicts = score_outputs(outputs, rows, match, stemmed, own)
        scored += [
            {
                "model": settings.model,
                **row,
                "scores": {name: found[index].score for name, found in verdicts.items()},
                "matches": {name: found[index].match for name, found in verdicts.items()},
            }
            for index, row in enumerate(rows)
        ]
    return scored


def summarise(rows: Sequence[ScoredPrediction], settings: Intervals) -> ScoredRun:
    """Of one dataset at one shot count, under one condition."""
    first = rows[0]
    kinds = sorted(grouped(rows, lambda row: row["answer_type"]).items())
    return {
        "dataset": first["dataset"],
        "condition": first["condition"],
        "shots": first["shots"],
        "scores": estimates(rows, first["scores"], settings),
        "answer_types": {
            kind: estimate(scores_of(part, "vqa"), part, settings) for kind, part in kinds
        },
        "copying": copying(rows, settings) if first["shots"] else None,
    }


def score(settings: ScoreJob, job: Job) -> None:
    scored = score_predictions(settings, job)
    by_run = grouped(scored, lambda row: (row["dataset"], row["shots"]))
    runs = [summarise(rows, settings) for rows in by_run.values()]
    write_json_lines(job.outputs["scored"], scored)
    write_json(job.outputs["scores"], ScoresFile(model=settings.model, runs=runs))
