"""Reading delimited text as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member
from lowshot.data.tables.columns import ROWS_SEARCHED_FOR_HEADER, Request, Row, pick

_DELIMITERS = ",\t;|"
_MAX_CELL_CHARACTERS = 10_000_000
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def _unquoted_tsv(text: str) -> list[Row] | None:
    """Rows if every line has equally many tabs: a quote is then text, unless it wraps a cell."""
    lines = enumerate(re.split(r"\r\n|\r|\n", text), start=1)
    rows = [(number, line.split("\t")) for number, line in lines if line.strip()]
    if len({len(cells) for _, cells in rows}) != 1:
        return None
    return [
        (number, [c[1:-1].replace('""', '"') if _WHOLLY_QUOTED.fullmatch(c) else c for c in cells])
        for number, cells in rows
    ]


def _rows(member: Member, text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    last_line = 0
    try:
        for cells in reader:
            last_line = reader.line_num
            if any(cell.strip() for cell in cells):
                yield last_line, cells
    except csv.Error as error:
        raise LowshotError(
            f"{member}, line {last_line + 1}: {error}. Check the quotes in that row."
        ) from error


def _layout(member: Member, text: str, request: Request) -> tuple[str, int, list[str]]:
    """The delimiter, the last line that is not data, and the columns' names."""
    start = text[:1_000_000]
    first_rows = {
        delimiter: list(islice(_rows(member, start, delimiter, False), ROWS_SEARCHED_FOR_HEADER))
        for delimiter in _DELIMITERS
    }
    for delimiter, rows in first_rows.items():
        if header := request.find_header(rows):
            return delimiter, *header
    if not first_rows[","]:
        raise LowshotError(f"{member} is empty.")
    if columns := request.columns:
        fitting = {
            delimiter: sum(len(cells) >= len(columns) for _, cells in rows)
            for delimiter, rows in first_rows.items()
        }
        delimiter = max(fitting, key=fitting.__getitem__)
        return delimiter, *request.given_header(first_rows[delimiter][0])
    raise request.no_header(cells for rows in first_rows.values() for _, cells in rows)


def delimited_rows(text: str, request: Request) -> Iterator[Row]:
    member = request.member
    delimiter, header_line, header = _layout(member, text, request)
    positions = request.positions(header)
    # A row may stop short of an optional column, but not of a wanted one.
    last = max(position or 0 for position in positions[: len(request.wanted)])
    unquoted = _unquoted_tsv(text) if delimiter == "\t" else None
    for line, cells in unquoted or _rows(member, text, delimiter, True):
        if line <= header_line or cells == header:
            continue
        if len(cells) <= last or any(cell.strip() for cell in cells[len(header) :]):
            raise LowshotError(
                f"{member}, line {line}: {len(cells)} cell(s) where there are {len(header)} "
                f"columns. A cell that holds {delimiter!r} must be in double quotes, and a row "
                "that is not data must go."
            )
        yield line, pick(cells, positions)
