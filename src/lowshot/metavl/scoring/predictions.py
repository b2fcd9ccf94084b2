"""Scored predictions, as the later stages read them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from lowshot.core.files import Json, read_json_lines
from lowshot.metavl.scoring.names import applicable


def grouped(rows: Iterable[Json], *fields: str) -> dict[tuple[Any, ...], list[Json]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[field] for field in fields)].append(row)
    return dict(groups)


def read_scored(paths: Iterable[Path]) -> dict[tuple[Any, ...], list[Json]]:
    """(model, dataset, shots) -> rows. A dataset's questions have one order in all of them."""
    rows = (row for path in paths for row in read_json_lines(path))
    return grouped(rows, "model", "dataset", "shots")


def scores_of(rows: Sequence[Json], scorer: str) -> list[float]:
    return [row["scores"][applicable(scorer, row["scores"])] for row in rows]
