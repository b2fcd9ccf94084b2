"""Each number of the papers' tables beside this run's."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

from lowshot.report.presentation import NOT_JUDGED, NOT_RUN
from lowshot.report.results import Results
from lowshot.report.table import Cell
from lowshot.report.tables import build_table

FIELDS = ("paper", "table", "row", "column", "published", "reproduced", "low", "high", "status")
# For a cell that has no interval.
_RELATIVE_TOLERANCE = 0.1


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [*csv.DictReader(file)]


def status(published: float, cell: Cell | None, at_paper_scale: bool) -> str:
    if cell is None:
        return NOT_RUN
    if cell.text in (NOT_RUN, NOT_JUDGED):
        return cell.text
    if not at_paper_scale:
        return "not comparable"
    if cell.low is not None and cell.high is not None:
        return "agrees" if cell.low <= published <= cell.high else "differs"
    close = cell.value is not None and abs(cell.value / published - 1) <= _RELATIVE_TOLERANCE
    return "agrees" if close else "differs"


def compare(papers: Mapping[str, Results], published: Path) -> Iterator[list[str]]:
    """Rows of `FIELDS`."""
    for entry in read_csv(published):
        paper, cell = entry["paper"], None
        if paper in papers:
            table = build_table(papers[paper], f"table{entry['table']}")
            cell = table.cell(entry["row"], entry["column"])
        numbers = (cell.value, cell.low, cell.high) if cell else (None, None, None)
        comparable = paper in papers and papers[paper].at_paper_scale
        yield [
            *(entry[field] for field in FIELDS[:5]),
            *("" if number is None else f"{number:.6g}" for number in numbers),
            status(float(entry["published"]), cell, comparable),
        ]
