"""Scoring one model under the controls, seeds, selectors and prompts of the evidence."""

from collections.abc import Sequence

import numpy as np

from lowshot.core.files import Json, write_json, write_json_lines
from lowshot.core.job import Job
from lowshot.metavl.scoring.intervals import estimate
from lowshot.metavl.scoring.names import SCORERS
from lowshot.metavl.scoring.predictions import grouped, read_scored, scores_of
from lowshot.metavl.scoring.score import score_predictions, summarise
from lowshot.metavl.settings import Intervals, ScoreJob


def changes(rows: Sequence[Json], standard: Sequence[Json], settings: Intervals) -> Json:
    """By scorer, the paired difference from the same questions under the standard condition."""
    return {
        scorer: estimate(
            np.subtract(scores_of(rows, scorer), scores_of(standard, scorer)).tolist(),
            rows,
            settings,
            lowest=-1,
        )
        for scorer in SCORERS
    }


def score_conditions(settings: ScoreJob, job: Job) -> None:
    scored, standard = score_predictions(settings, job), read_scored(job.inputs["standard"])
    runs = [
        summarise(rows, settings)
        | {"changes": changes(rows, standard[settings.model, dataset, shots], settings)}
        for (dataset, _, shots), rows in grouped(scored, "dataset", "condition", "shots").items()
    ]
    write_json_lines(job.outputs["scored"], scored)
    write_json(job.outputs["scores"], {"model": settings.model, "runs": runs})
