"""Scoring one model under the controls, seeds, selectors and prompts of the evidence."""

from collections.abc import Sequence

import numpy as np

from lowshot.core.files import write_json, write_json_lines
from lowshot.core.formats import Estimate
from lowshot.core.job import Job
from lowshot.metavl.scoring.formats import ScoredPrediction, ScoresFile
from lowshot.metavl.scoring.intervals import estimate
from lowshot.metavl.scoring.names import scorers_in
from lowshot.metavl.scoring.predictions import grouped, read_scored, scores_of
from lowshot.metavl.scoring.score import score_predictions, summarise
from lowshot.metavl.settings import Intervals, ScoreJob


def changes(
    rows: Sequence[ScoredPrediction], standard: Sequence[ScoredPrediction], settings: Intervals
) -> dict[str, Estimate]:
    """By scorer, the paired difference from the same questions under the standard condition."""
    names = scorers_in(rows[0]["scores"])
    gaps = {name: np.subtract(scores_of(rows, name), scores_of(standard, name)) for name in names}
    return {name: estimate(each.tolist(), rows, settings, lowest=-1) for name, each in gaps.items()}


def score_conditions(settings: ScoreJob, job: Job) -> None:
    scored, standard = score_predictions(settings, job), read_scored(job.inputs["standard"])
    by_run = grouped(scored, lambda row: (row["dataset"], row["condition"], row["shots"]))
    runs = [
        summarise(rows, settings)
        | {"changes": changes(rows, standard[settings.model, dataset, shots], settings)}
        for (dataset, _, shots), rows in by_run.items()
    ]
    write_json_lines(job.outputs["scored"], scored)
    write_json(job.outputs["scores"], ScoresFile(model=settings.model, runs=runs))
