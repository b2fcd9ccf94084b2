"""The content of scored.jsonl, scores.json and claims.json."""

from typing import NotRequired, TypedDict

from lowshot.core.formats import Estimate
from lowshot.metavl.predict.formats import Prediction

__fingerprinted__ = False


class ScoredPrediction(Prediction):
    model: str
    scores: dict[str, float]  # by scorer
    matches: dict[str, str | None]


class ScoredRun(TypedDict):
    dataset: str
    condition: str
    shots: int
    scores: dict[str, Estimate]  # by scorer
    answer_types: dict[str, Estimate]
    copying: dict[str, Estimate] | None  # None without shots
    changes: NotRequired[dict[str, Estimate]]  # by scorer, from the standard condition


class ScoresFile(TypedDict):
    model: str
    runs: list[ScoredRun]


class Difference(TypedDict):
    datasets: dict[str, Estimate]
    overall: Estimate
    verdict: str


class ClaimResult(TypedDict):
    threshold: float
    verdict: str
    seeds: NotRequired[int]  # of training; absent means 1
    scorers: dict[str, Difference]  # empty if the claim's models were not run


class ClaimsFile(TypedDict):
    shots: int
    claims: dict[str, ClaimResult]  # on the paper's datasets
    own: NotRequired[dict[str, dict[str, ClaimResult]]]  # the same tests on each other dataset
