"""Reading the formats whose cells have types (JSON, Parquet, xlsx) as text."""

import io
import json
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from lowshot.core.errors import LowshotError
from lowshot.data.tables.columns import ROWS_SEARCHED_FOR_HEADER, Request, Row, pick
from lowshot.data.tables.limits import check_size

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_ITEM_START = re.compile(r"[^\s,]")


def _text(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _json_lines(text: str, request: Request) -> Iterator[tuple[int, Any]]:
    # Not splitlines(), which also splits at characters that JSON allows inside a string.
    for line, content in enumerate(io.StringIO(text, newline=None), start=1):
        if not (content := content.lstrip("\ufeff").strip()):
            continue
        try:
            yield line, json.loads(content)
        except (ValueError, RecursionError) as error:
            raise LowshotError(
                f"{request.member}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
                "Each line must hold one whole object."
            ) from error


def _json_array(text: str, request: Request) -> Iterator[tuple[int, Any]]:
    """Each item, with the line on which it starts."""
    try:
        count = len(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise LowshotError(
            f"{request.member} is not valid JSON ({error}). Write one list of objects, or one "
            "object a line."
        ) from error
    decoder, line, start, end = json.JSONDecoder(), 1, 0, text.index("[") + 1
    for _ in range(count):
        previous, start = start, next(_ITEM_START.finditer(text, end)).start()
        line += text.count("\n", previous, start)
        item, end = decoder.raw_decode(text, start)
        yield line, item


def json_rows(text: str, request: Request) -> Iterator[Row]:
    positions: dict[tuple[str, ...], list[int | None]] = {}
    records = _json_array if _LIST_OF_OBJECTS.match(text) else _json_lines
    for line, record in records(text, request):
        if not isinstance(record, dict):
            raise LowshotError(
                f"{request.member}, line {line}: not a JSON object. Write one object a line."
            )
        fields, values = tuple(record), [*record.values()]
        if fields not in positions:
            if not request.is_header(fields):
                raise LowshotError(
                    f"{request.member}, line {line}: needs the fields {', '.join(request.wanted)}, "
                    f"and has {[field[:30] for field in fields[:10]]}. Add or rename them."
                )
            positions[fields] = request.positions(fields)
        cells = ["" if at is None else _text(values[at]) for at in positions[fields]]
        # JSON can spell half of a surrogate pair, which no later stage could write.
        yield line, [cell.encode(errors="replace").decode() for cell in cells]


def parquet_rows(content: bytes, request: Request) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def texts(column: Any) -> list[str]:
        if column.type == pa.float32():  # or 0.853 would read 0.8529999852180481
            column = column.cast(pa.string()).cast(pa.float64())
        return [*map(_text, column.to_pylist())]

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        rows, header = file.metadata.num_rows, file.schema_arrow.names
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(request.member, size=sum(group.total_byte_size for group in groups), rows=rows)
        if not request.is_header(header):
            raise request.no_header([header])
        positions = request.positions(header)
        table = file.read([header[at] for at in set(positions) if at is not None])
        columns = [[""] * rows if at is None else texts(table[header[at]]) for at in positions]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise LowshotError(
            f"{request.member} is not a readable Parquet file ({error}). Save it again."
        ) from error
    return enumerate(map(list, zip(*columns, strict=True)), start=1)


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record wrong ones
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = [*map(_text, values)]
        if any(cell.strip() for cell in cells):
            yield line, cells


def _workbook_rows(workbook: Any, request: Request) -> Iterator[Row]:
    """From the first sheet that has the header."""
    sheets = [
        (start, rest)
        for rest in map(_sheet_rows, workbook.worksheets)
        if (start := list(islice(rest, ROWS_SEARCHED_FOR_HEADER)))
    ]
    if not sheets:
        raise LowshotError(f"{request.member} is empty.")
    start, rest = next((sheet for sheet in sheets if request.find_header(sheet[0])), sheets[0])
    found = request.find_header(start)
    if not found and not request.columns:
        raise request.no_header(cells for _, cells in start)
    header_line, header = found or request.given_header(start[0])
    positions = request.positions(header)
    for line, cells in chain(start, rest):
        if line > header_line and cells != header:
            yield line, pick(cells, positions)


def xlsx_rows(content: bytes, request: Request) -> Iterator[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(request.member, size=sum(part.file_size for part in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # of styles that it cannot keep
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return iter(list(_workbook_rows(workbook, request)))
    except LowshotError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise LowshotError(
            f"{request.member} is not a readable xlsx file ({error}). Save it again as xlsx or CSV."
        ) from error
