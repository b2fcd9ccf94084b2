"""Reading delimited text as people and spreadsheets save it, and Markdown's tables."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member
from lowshot.data.tables.columns import ROWS_SEARCHED_FOR_HEADER, Request, Row, pick

_DELIMITERS = ",\t;|"
_MAX_CELL_CHARACTERS = 10_000_000
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_MARKDOWN_RULE = re.compile(r"\s*\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?)?\s*")
_EMPHASIS = re.compile(r"^(\*\*|__|\*|`)(.+?)\1")

# Opens the text anew. It is decoded as it is read, so that a limit can stop the reading early.
Opener = Callable[[], io.TextIOWrapper]


def _is_unquoted_tsv(lines: Iterable[str], request: Request) -> bool:
    """If every line has equally many tabs, a quote is text, unless it wraps a cell."""
    counts = (line.count("\t") for line in lines if not line.isspace())
    first = next(counts)
    return all(count == first for count in islice(counts, request.max_rows or None))


def _unquoted_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, start=1):
        if not line.isspace():
            cells = line.rstrip("\r\n").split("\t")
            if '"' in line:
                cells = [
                    cell[1:-1].replace('""', '"') if _WHOLLY_QUOTED.fullmatch(cell) else cell
                    for cell in cells
                ]
            yield number, cells


def _markdown_rows(lines: Iterable[str], rule: int) -> Iterator[Row]:
    """From the line after the rule to the table's end."""
    for number, line in islice(enumerate(lines, start=1), rule, None):
        if "|" not in line:
            return
        cells = (cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line))
        yield number, [_EMPHASIS.sub(r"\2", cell) for cell in cells]


def _rows(member: Member, lines: Iterable[str], delimiter: str, strict: bool) -> Iterator[Row]:
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    last_line = 0
    try:
        for cells in reader:
            last_line = reader.line_num
            if "".join(cells).strip():
                yield last_line, cells
    except csv.Error as error:
        raise LowshotError(
            f"{member}, line {last_line + 1}: {error}. Check the quotes in that row."
        ) from error


def _layout(start: list[str], request: Request) -> tuple[str, int, list[str]]:
    """The delimiter, the last line that is not data, and the columns' names."""
    member = request.member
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


def delimited_rows(text: Opener, request: Request) -> Iterator[Row]:
    member, start = request.member, io.StringIO(text().read(1_000_000), newline="").readlines()
    delimiter, header_line, header = _layout(start, request)
    positions = request.positions(header)
    fewest, width = request.fewest_cells(positions), len(header)
    after_header = "".join(start[header_line : header_line + 1])
    if delimiter == "|" and _MARKDOWN_RULE.fullmatch(after_header):
        rows = _markdown_rows(text(), header_line + 1)
    elif delimiter == "\t" and _is_unquoted_tsv(text(), request):
        rows = _unquoted_rows(text())
    else:
        rows = _rows(member, text(), delimiter, True)
    as_it_is = positions == [*range(width)]
    for line, cells in rows:
        if line <= header_line or cells == header:
            continue
        if len(cells) == width:
            yield line, cells if as_it_is else pick(cells, positions)
        elif len(cells) < fewest or "".join(cells[width:]).strip():
            raise LowshotError(
                f"{member}, line {line}: {len(cells)} cell(s) where there are {width} "
                f"columns. A cell that holds {delimiter!r} must be in double quotes, and a row "
                "that is not data must go."
            )
        else:
            yield line, pick(cells, positions)
