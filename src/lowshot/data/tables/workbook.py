"""Reading an xlsx workbook as text."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from lowshot.core.errors import LowshotError
from lowshot.data.tables import limits
from lowshot.data.tables.columns import ROWS_SEARCHED_FOR_HEADER, Request, Row, pick
from lowshot.data.tables.typed import cell_text

_FILLED_ROW_END = b"</c></row>"


def _check_size(archive: zipfile.ZipFile, request: Request) -> None:
    """In the sheets' XML, since openpyxl takes most of a minute over a million rows."""
    limits.check_size(request.member, size=sum(part.file_size for part in archive.infolist()))
    for name in archive.namelist():
        if "/worksheets/" in name:
            rows = -ROWS_SEARCHED_FOR_HEADER
            with archive.open(name) as sheet:
                while chunk := sheet.read(limits.CHUNK_BYTES):
                    rows += chunk.count(_FILLED_ROW_END)
                    request.check_rows(rows)
                    limits.check_size(request.member, rows=rows, max_rows=limits.MAX_SHEET_ROWS)


def _as_shown(cell: Any) -> object:
    # A sign in quotes or after a backslash is only appended, and does not scale the number.
    if type(cell.value) in (int, float) and "0%" in (cell.number_format or "").replace(" ", ""):
        return f"{Decimal(str(cell.value)).scaleb(2):f}%"
    return cell.value


def _sheet_rows(sheet: Any, percent_signs: bool) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record wrong ones
    for line, values in enumerate(sheet.iter_rows(values_only=not percent_signs), start=1):
        cells = [*map(cell_text, map(_as_shown, values) if percent_signs else values)]
        if "".join(cells).strip():
            yield line, cells


def _workbook_rows(workbook: Any, request: Request) -> Iterator[Row]:
    """From the first sheet that has the header. Hidden ones come last."""
    sheets = [
        (sheet.title, start, rest)
        for sheet in sorted(workbook.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        for rest in [_sheet_rows(sheet, request.percent_signs)]
        if (start := list(islice(rest, ROWS_SEARCHED_FOR_HEADER)))
    ]
    if not sheets:
        raise LowshotError(f"{request.member} is empty.")
    title, start, rest = next((each for each in sheets if request.find_header(each[1])), sheets[0])
    found = request.find_header(start)
    if not found and not request.columns:
        raise request.no_header(cells for _, cells in start)
    if others := [repr(name) for name, _, _ in sheets if name != title]:
        request.notes.append(f"Read the sheet {title!r}, and not {', '.join(others[:10])}.")
    header_line, header = found or request.given_header(start[0])
    positions = request.positions(header)
    for line, cells in chain(start, rest):
        if line > header_line and cells != header:
            yield line, pick(cells, positions)


def xlsx_rows(content: bytes, request: Request) -> Iterator[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(archive, request)
        with warnings.catch_warnings(action="ignore"):  # of styles that it cannot keep
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return iter(list(_workbook_rows(workbook, request)))
    except LowshotError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise LowshotError(
            f"{request.member} is not a readable xlsx file ({error}). Save it again as xlsx or CSV."
        ) from error
