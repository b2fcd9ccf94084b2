"""A paired interval and a verdict on each of the paper's claims."""

from typing import NamedTuple

import numpy as np

from lowshot.core.files import write_json
from lowshot.core.formats import Estimate
from lowshot.core.job import Job
from lowshot.metavl.scoring.formats import ClaimResult, ClaimsFile, Difference
from lowshot.metavl.scoring.intervals import ScoresByImage, pooled_estimate
from lowshot.metavl.scoring.names import SCORERS
from lowshot.metavl.scoring.predictions import Scored, read_scored, scores_of
from lowshot.metavl.settings import ClaimsJob

SUPPORTED, CONTRADICTED, UNDECIDED, NOT_RUN = "supported", "contradicted", "undecided", "not run"


class Contrast(NamedTuple):
    """That a signed sum of accuracies, each of a (model, shots), is above `threshold`."""

    plus: list[tuple[str, int]]
    minus: list[tuple[str, int]]
    threshold: float = 0


def claims(settings: ClaimsJob) -> dict[str, Contrast]:
    shots, margins = settings.shots, settings.margins
    metavl, at_zero = ("metavl", shots), ("metavl", 0)

    def gains_more_than(model: str) -> Contrast:
        return Contrast([metavl, (model, 0)], [at_zero, (model, shots)])

    return {
        "beats_frozen_a": Contrast([metavl], [("frozen_a", shots)]),
        "rivals_frozen_b": Contrast([metavl], [("frozen_b", shots)], -margins.rivals / 100),
        "gains_from_shots": Contrast([metavl], [at_zero]),
        "adapters_hurt": gains_more_than("metavl_adapters"),
        "half_keeps_accuracy": Contrast([("metavl_half", shots)], [metavl], -margins.keeps / 100),
        "half_keeps_ability": Contrast([("metavl_half", shots)], [("metavl_half", 0)]),
        "gains_more_than_frozen_a": gains_more_than("frozen_a"),
    }


def verdict(interval: Estimate, threshold: float) -> str:
    if interval["low"] > threshold:
        return SUPPORTED
    return CONTRADICTED if interval["high"] < threshold else UNDECIDED


def _differences(claim: Contrast, scored: Scored, dataset: str, scorer: str) -> ScoresByImage:
    plus, minus = (
        np.sum([scores_of(scored[model, dataset, shots], scorer) for model, shots in terms], axis=0)
        for terms in (claim.plus, claim.minus)
    )
    model, shots = claim.plus[0]
    return (plus - minus).tolist(), [row["image"] for row in scored[model, dataset, shots]]


def weigh(claim: Contrast, scored: Scored, settings: ClaimsJob) -> ClaimResult:
    run = {(model, shots) for model, _, shots in scored}
    if not run >= {*claim.plus, *claim.minus} or sorted(claim.plus) == sorted(claim.minus):
        return {"threshold": claim.threshold, "verdict": NOT_RUN, "scorers": {}}
    datasets, found = dict.fromkeys(dataset for _, dataset, _ in scored), dict[str, Difference]()
    for scorer in SCORERS:
        samples = {name: _differences(claim, scored, name, scorer) for name in datasets}
        overall = pooled_estimate([*samples.values()], settings, lowest=-1)
        found[scorer] = {
            "datasets": {
                name: pooled_estimate([each], settings, lowest=-1) for name, each in samples.items()
            },
            "overall": overall,
            "verdict": verdict(overall, claim.threshold),
        }
    # The authors' rule rewards rambling, so the official metric must agree.
    leading, official = found[settings.scorer]["verdict"], found["vqa"]["verdict"]
    agreed = leading if leading == official else UNDECIDED
    return {"threshold": claim.threshold, "verdict": agreed, "scorers": found}


def weigh_claims(settings: ClaimsJob, job: Job) -> None:
    scored = read_scored(job.inputs["scored"])
    found = {name: weigh(claim, scored, settings) for name, claim in claims(settings).items()}
    write_json(job.outputs["claims"], ClaimsFile(shots=settings.shots, claims=found))
