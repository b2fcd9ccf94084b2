"""Scored predictions, as the later stages read them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar, cast

from lowshot.core.files import read_json_lines
from lowshot.metavl.scoring.formats import ScoredPrediction
from lowshot.metavl.scoring.names import applicable

Key = TypeVar("Key")
# By (model, dataset, shots). A dataset's questions have one order in all of them.
Scored = dict[tuple[str, str, int], list[ScoredPrediction]]


def grouped(
    rows: Iterable[ScoredPrediction], key: Callable[[ScoredPrediction], Key]
) -> dict[Key, list[ScoredPrediction]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def scored_rows(paths: Iterable[Path]) -> list[ScoredPrediction]:
    return [cast(ScoredPrediction, row) for path in paths for row in read_json_lines(path)]


def read_scored(paths: Iterable[Path]) -> Scored:
    return grouped(scored_rows(paths), lambda row: (row["model"], row["dataset"], row["shots"]))


def scores_of(rows: Sequence[ScoredPrediction], scorer: str) -> list[float]:
    return [row["scores"][applicable(scorer, row["scores"])] for row in rows]
