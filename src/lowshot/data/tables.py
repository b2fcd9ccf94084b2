"""Reading delimited text as people and spreadsheets save it."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member

_DELIMITERS = ",\t;|"
_ROWS_SEARCHED_FOR_HEADER = 20
_MAX_CELL_CHARACTERS = 10_000_000
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*"')

# A line number and the cells of the row that ends there.
Row = tuple[int, list[str]]


def decode(content: bytes, name: object) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        # Windows-1252 text is hardly ever valid UTF-8 by chance; a damaged UTF-8 file mostly is.
        damaged = content.decode("utf-8", errors="replace")
        invalid = damaged.count("\ufffd")
        if len(re.findall(r"[^\0-\x7f]", damaged)) < 2 * invalid:
            return content.decode("cp1252", errors="replace")
        line = content.count(b"\n", 0, error.start) + 1
        raise LowshotError(
            f"{name}, line {line}: not UTF-8, unlike the rest. Retype it."
        ) from error


def _key(header: str) -> str:
    return re.sub(r"[\s_-]+", "", header).casefold()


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


def _layout(
    member: Member, text: str, wanted: Sequence[str], columns: Sequence[str] | None
) -> tuple[str, int, list[str]]:
    """The delimiter, the last line that is not data, and the columns' names."""
    start = text[:1_000_000]
    first_rows = {
        delimiter: list(islice(_rows(member, start, delimiter, False), _ROWS_SEARCHED_FOR_HEADER))
        for delimiter in _DELIMITERS
    }
    for delimiter, rows in first_rows.items():
        for line, cells in rows:
            if {*map(_key, wanted)} <= {*map(_key, cells)}:
                return delimiter, line, cells
    if not first_rows[","]:
        raise LowshotError(f"{member} is empty.")
    if columns:
        fitting = {
            delimiter: sum(len(cells) >= len(columns) for _, cells in rows)
            for delimiter, rows in first_rows.items()
        }
        delimiter = max(fitting, key=fitting.__getitem__)
        line, cells = first_rows[delimiter][0]
        # A header that words only some columns differently, such as "Class Index".
        is_header = any(_key(a) == _key(b) for a, b in zip(cells, columns, strict=False))
        return delimiter, line if is_header else 0, list(columns)
    first_row = max((rows[0][1] for rows in first_rows.values() if rows), key=len)
    raise LowshotError(
        f"{member} has no header with the columns {', '.join(wanted)}; its first row is "
        f"{[cell[:30] for cell in first_row[:10]]}. Correct the column names in the config."
    )


def read_columns(
    member: Member, wanted: Sequence[str], columns: Sequence[str] | None = None
) -> list[Row]:
    """The `wanted` cells of each row, as text. `columns` names those of a file with no header."""
    text = decode(member.read(), member)
    delimiter, header_line, header = _layout(member, text, wanted, columns)
    keys = [*map(_key, header)]
    for name in wanted:
        if keys.count(_key(name)) != 1:
            raise LowshotError(f"{member} must have one column {name!r}, and has {header}.")
    positions = [keys.index(_key(name)) for name in wanted]
    unquoted = _unquoted_tsv(text) if delimiter == "\t" else None
    found = []
    for line, cells in unquoted or _rows(member, text, delimiter, True):
        if line <= header_line or cells == header:
            continue
        if len(cells) <= max(positions) or any(cell.strip() for cell in cells[len(header) :]):
            raise LowshotError(
                f"{member}, line {line}: {len(cells)} cell(s) where there are {len(header)} "
                f"columns. A cell that holds {delimiter!r} must be in double quotes."
            )
        found.append((line, [cells[position] for position in positions]))
    if not found:
        raise LowshotError(f"{member} has a header but no rows.")
    return found
