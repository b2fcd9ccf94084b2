"""Scoring one model's saved predictions by all three rules."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

from lowshot.core.files import Json, read_json, read_json_lines, write_json, write_json_lines
from lowshot.core.job import Job
from lowshot.metavl import scorers
from lowshot.metavl.intervals import interval
from lowshot.metavl.matching import Embedder
from lowshot.metavl.settings import Intervals, ScoreJob
from lowshot.metavl.vqa_metric import REFERENCES


def score_rows(rows: Sequence[Json], match: scorers.Matcher) -> list[Json]:
    """Each prediction, with its score and matched candidate under each scorer."""
    outputs, golds = [row["prediction"] for row in rows], [row["answer"] for row in rows]
    verdicts = {
        "authors": scorers.authors(outputs, golds, match),
        "matched": scorers.matched(outputs, golds, match),
        "vqa": [scorers.official(row["prediction"], row["answer"], row["answers"]) for row in rows],
    }
    return [
        {
            **row,
            "scores": {name: found[index].score for name, found in verdicts.items()},
            "matches": {name: found[index].match for name, found in verdicts.items()},
        }
        for index, row in enumerate(rows)
    ]


def summarise(rows: Sequence[Json], settings: Intervals) -> list[Json]:
    """One entry for each shot count and scorer of one dataset's scored rows."""
    entries = []
    for shots in sorted({row["shots"] for row in rows}):
        group = [row for row in rows if row["shots"] == shots]
        for scorer in group[0]["scores"]:
            scores = [row["scores"][scorer] for row in group]
            low, high = interval(scores, [row["image"] for row in group], settings)
            entries.append(
                {
                    "dataset": group[0]["dataset"],
                    "shots": shots,
                    "scorer": scorer,
                    "accuracy": fmean(scores),
                    "low": low,
                    "high": high,
                    "questions": len(group),
                    "ten_answers": all(len(row["answers"]) == REFERENCES for row in group),
                }
            )
    return entries


def score(settings: ScoreJob, job: Job) -> None:
    embedder = Embedder(job.input("embedder").parent)
    scored, entries = [], []
    datasets = zip(job.inputs["predictions"], job.inputs["candidates"], strict=True)
    for predictions, candidates in datasets:
        match = partial(embedder.nearest, read_json(candidates)["candidates"])
        rows = score_rows(read_json_lines(predictions), match)
        scored += rows
        entries += summarise(rows, settings)
    write_json_lines(job.outputs["scored"], scored)
    write_json(job.outputs["scores"], {"model": settings.model, "scores": entries})
