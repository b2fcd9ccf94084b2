"""Reading a table of accuracies that were measured elsewhere."""

from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member
from lowshot.data.tables.numbers import decimal_mark, read_counts, read_scores
from lowshot.data.tables.reader import read_columns
from lowshot.samplesize.classifier.formats import Measurement
from lowshot.samplesize.classifier.subsets import subset_size
from lowshot.samplesize.settings import FitJob

_ALIASES = {"size": ["n"], "accuracy": ["score"], "dataset": ["curve"]}


def percent_of(size: int, pool_size: int) -> float:
    """A whole percent if `size` is that, rounded to a count: 25,929 of 47,144 is 55%."""
    exact = 100 * size / pool_size
    whole = round(exact)
    return (
        whole if size in (subset_size(whole, pool_size), round(whole * pool_size / 100)) else exact
    )


def read_accuracies(path: Path, settings: FitJob) -> list[Measurement]:
    """One run a row. The largest size is 100%."""
    rows = read_columns(
        Member(path), ["size", "accuracy"], optional=["dataset", "classes"], aliases=_ALIASES
    )
    names = {cells[2].strip() for _, cells in rows}
    if len(names) > 1:
        rows = [row for row in rows if row[1][2].strip().casefold() == settings.dataset.casefold()]
        if not rows:
            raise LowshotError(
                f"{path} has no dataset {settings.dataset!r}, only {sorted(names)[:10]}. "
                "Give the config entry one of these names."
            )
    size_cells, accuracy_cells, _, class_cells = (
        [(f"{path}, line {line}", cells[column]) for line, cells in rows] for column in range(4)
    )
    sizes = read_counts(size_cells, decimal=decimal_mark(accuracy_cells))
    classes = read_counts([cell for cell in class_cells if cell[1].strip()], "number of classes")
    pool_size = max(sizes)
    runs = [
        Measurement(
            percent=percent_of(size, pool_size),
            size=size,
            accuracy=accuracy,
            pool_size=pool_size,
            classes=max(classes, default=None),
            majority_accuracy=None,
        )
        for size, accuracy in zip(sizes, read_scores(accuracy_cells, "accuracy"), strict=True)
    ]
    if len({run["size"] for run in runs if run["percent"] <= settings.pilot_percent}) < 2:
        raise LowshotError(
            f"{path} needs two sizes up to {settings.pilot_percent:g}% of its largest, "
            f"{pool_size:,}, to fit on. Add them, raise samplesize.fit.pilot_percent, or give the "
            "table to `lowshot forecast`, which uses every size."
        )
    return runs
