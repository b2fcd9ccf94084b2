"""Reading a user's table of runs into one list of sizes and scores a curve."""

from pathlib import Path
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member
from lowshot.data.tables.numbers import decimal_mark, read_counts, read_scores
from lowshot.data.tables.reader import Row, read_columns

MAX_RUNS, MAX_CURVES = 1_000_000, 20_000

_SIZES = ["n", "train size", "training size", "training set size", "sample size", "n train"]
_COUNTS = ["samples", "n samples", "num samples", "examples", "num examples", "labels", "n labels"]
_SCORES = [
    "score",
    "accuracy",
    "acc",
    "test accuracy",
    "val accuracy",
    "test score",
    "f1",
    "macro f1",
]
_ALIASES = {
    "size": _SIZES + _COUNTS,
    "score": [name + unit for name in _SCORES for unit in ("", "%", "(%)", "[%]")],
}
# Without a column `curve`, these tell curves apart. To average over them would mislead.
_NAMING = ["dataset", "task", "model", "method", "classifier", "learner", "algorithm", "metric"]


class Runs(NamedTuple):
    curve: str | None  # None for the one curve of a table that names none
    sizes: list[int]
    scores: list[float]


def _curve_names(path: Path, rows: list[Row]) -> list[str]:
    curve, *others = (
        [cell.strip() for cell in column] for column in zip(*(c[2:] for _, c in rows), strict=True)
    )
    naming = [curve] if any(curve) else [column for column in others if len(set(column)) > 1]
    names = ["/".join(filter(None, (column[at] for column in naming))) for at in range(len(rows))]
    if naming and "" in names:
        raise LowshotError(
            f"{path}, line {rows[names.index('')][0]}: this row names no curve, and others do. "
            "Repeat the curve's name in each of its rows."
        )
    return names


def read_runs(path: Path) -> list[Runs]:
    """The curves, in the order of their first rows."""
    rows = read_columns(
        Member(path), ["size", "score"], optional=["curve", *_NAMING], aliases=_ALIASES
    )
    names = _curve_names(path, rows)
    if len(rows) > MAX_RUNS or len(set(names)) > MAX_CURVES:
        raise LowshotError(
            f"{path} is beyond the limit of {MAX_RUNS:,} rows and {MAX_CURVES:,} curves. Split it."
        )
    sizes, scores = ([(f"{path}, line {line}", cells[at]) for line, cells in rows] for at in (0, 1))
    counts = read_counts(sizes, decimal=decimal_mark(scores))
    curves = {name: Runs(name or None, [], []) for name in names}
    for name, size, score in zip(names, counts, read_scores(scores), strict=True):
        curves[name].sizes.append(size)
        curves[name].scores.append(score)
    for name, runs in curves.items():
        if len(set(runs.sizes)) < 2:
            raise LowshotError(
                f"{path}, line {rows[names.index(name)][0]}: the pilot{name and f' {name!r}'} is "
                "too short, with only one size. A forecast needs 2, and a good one 5 or more."
            )
    return [*curves.values()]
