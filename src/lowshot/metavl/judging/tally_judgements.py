"""From people's judgements to the human-evaluation cells."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean

from lowshot.core.files import Json, write_json
from lowshot.core.formats import Estimate
from lowshot.core.job import Job
from lowshot.metavl.judging.judgements import JudgedAnswer, Sample, read_judgements, votes_of
from lowshot.metavl.scoring.formats import ScoredPrediction
from lowshot.metavl.scoring.intervals import estimate
from lowshot.metavl.scoring.predictions import Scored, read_scored
from lowshot.metavl.settings import Intervals


def agreement(votes: Iterable[Sequence[bool]]) -> Json | None:
    """On the answers that several people judged: the share of agreeing pairs, and alpha.

    Krippendorff's alpha is 1 for full agreement and 0 for chance; None if all votes are alike.
    """
    shared = [(sum(each), len(each) - sum(each)) for each in votes if len(each) > 1]
    if not shared:
        return None
    right, wrong = (sum(side) for side in zip(*shared, strict=True))
    observed = sum(2 * yes * no / (yes + no - 1) for yes, no in shared) / (right + wrong)
    expected = 2 * right * wrong / ((right + wrong) * (right + wrong - 1))
    alpha = 1 - observed / expected if expected else None
    return {"answers": len(shared), "agreeing": 1 - observed, "alpha": alpha}


def agreements(scored: Scored, votes: Mapping[JudgedAnswer, Sequence[bool]]) -> Json:
    """Over the paper's datasets, and on each other alone. Only the run's questions count."""
    asked = {JudgedAnswer.of(row)[:3] for rows in scored.values() for row in rows}
    # Only the paper's datasets are scored by its authors' rule.
    is_papers = {
        dataset: "authors" in rows[0]["scores"] for (_, dataset, _), rows in scored.items()
    }

    def on(*datasets: str) -> Json | None:
        return agreement(v for k, v in votes.items() if k.dataset in datasets and k[:3] in asked)

    return {
        "agreement": on(*filter(is_papers.get, is_papers)),
        "own": {dataset: on(dataset) for dataset in is_papers if not is_papers[dataset]},
    }


def judged_score(
    rows: Sequence[ScoredPrediction],
    samples: Collection[Sample],
    votes: Mapping[JudgedAnswer, Sequence[bool]],
    settings: Intervals,
) -> Estimate | None:
    """On the largest sample that is wholly judged. A part could be the easy ones."""
    for sample in sorted(samples, key=lambda each: (-each.questions, each.seed)):
        drawn = sample.draw(rows)
        if all(JudgedAnswer.of(row) in votes for row in drawn):
            return estimate([fmean(votes[JudgedAnswer.of(row)]) for row in drawn], drawn, settings)
    return None


def tally_judgements(settings: Intervals, job: Job) -> None:
    files = [*map(read_judgements, job.inputs.get("judgements", []))]
    votes = votes_of(files)
    samples = {sample for file in files for sample in (file.sample, *file.other_samples)}
    scored = read_scored(job.inputs["scored"]) if files else {}
    cells = [
        {"model": model, "dataset": dataset, "shots": shots, **found}
        for (model, dataset, shots), rows in scored.items()
        if (found := judged_score(rows, samples, votes, settings))
    ]
    write_json(job.outputs["human"], {"cells": cells, **agreements(scored, votes)})
