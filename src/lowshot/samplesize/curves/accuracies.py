"""Reading a table of accuracies that were measured elsewhere."""

import logging
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.data.tables.columns import header_key
from lowshot.data.tables.curves import ScoreTable, curves_in, read_score_table
from lowshot.data.tables.numbers import read_counts
from lowshot.data.tables.reading import quoted, sentences
from lowshot.data.tables.roles import Named
from lowshot.samplesize.classifier.formats import Measurement
from lowshot.samplesize.classifier.subsets import subset_size
from lowshot.samplesize.settings import FitJob

_log = logging.getLogger(__name__)


def percent_of(size: int, pool_size: int) -> float:
    """A whole percent if `size` is that, rounded to a count: 25,929 of 47,144 is 55%."""
    exact = 100 * size / pool_size
    whole = round(exact)
    return (
        whole if size in (subset_size(whole, pool_size), round(whole * pool_size / 100)) else exact
    )


def _column(table: ScoreTable, *names: str) -> int | None:
    keys = [*map(header_key, table.header)]
    return next((keys.index(name) for name in names if name in keys), None)


def _rows_of(table: ScoreTable, dataset: str) -> ScoreTable:
    at = _column(table, "dataset", "curve")
    if at is None or len(names := {cells[at].strip() for _, cells in table.rows}) == 1:
        return table
    rows = [
        (line, [*cells[:at], dataset, *cells[at + 1 :]])
        for line, cells in table.rows
        if cells[at].strip().casefold() == dataset.casefold()
    ]
    if not rows:
        raise LowshotError(
            f"{table.file} has no dataset {dataset!r}, only {sorted(names)[:10]}. "
            "Give the config entry one of these names."
        )
    return table._replace(rows=rows)


def read_accuracies(path: Path, settings: FitJob) -> list[Measurement]:
    """One run a row. The largest size is 100%."""
    table = _rows_of(read_score_table(path, Named(has_flags=False)), settings.dataset)
    (curve, *others), reading = curves_in(table)
    if others:
        raise LowshotError(
            f"{path} holds several curves, {quoted([str(c.name) for c in (curve, *others)])}, and "
            "an entry fits one. Name them in a column `dataset`, or keep only one."
        )
    _log.info("%s: %s", path, " ".join(sentences(reading.as_json())))
    at = _column(table, "classes")
    counts = [] if at is None else [(f"{path}, line {n}", cells[at]) for n, cells in table.rows]
    classes = read_counts([cell for cell in counts if cell[1].strip()], "number of classes")
    pool_size = max(curve.sizes)
    runs = [
        Measurement(
            percent=percent_of(size, pool_size),
            size=size,
            accuracy=accuracy,
            pool_size=pool_size,
            classes=max(classes, default=None),
            majority_accuracy=None,
        )
        for size, accuracy in zip(curve.sizes, curve.scores, strict=True)
    ]
    if len({run["size"] for run in runs if run["percent"] <= settings.pilot_percent}) < 2:
        raise LowshotError(
            f"{path} needs two sizes up to {settings.pilot_percent:g}% of its largest, "
            f"{pool_size:,}, to fit on. Add them, raise samplesize.fit.pilot_percent, or give the "
            "table to `lowshot forecast`, which uses every size."
        )
    return runs
