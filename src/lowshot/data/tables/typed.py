"""Reading the formats whose cells have types and may nest, JSON and Parquet, as text."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from lowshot.core.errors import LowshotError
from lowshot.data.tables.columns import Request, Row, Survey
from lowshot.data.tables.delimited import Opener
from lowshot.data.tables.limits import check_size

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_AFTER_ITEM = re.compile(r"\s*(?:,\s*|(\])\s*\Z)")
_ROWS_AT_ONCE = 8192
_DEEPEST = 3  # objects within objects whose fields are columns
_parse = json.JSONDecoder().raw_decode


def cell_text(value: object) -> str:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which no later stage could write.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, (bool, list, tuple, dict)):
        return cell_text(json.dumps(value, ensure_ascii=False, default=str))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _json_lines(lines: Iterable[str], request: Request) -> Iterator[tuple[int, Any]]:
    for line, content in enumerate(lines, start=1):
        if not (content := content.lstrip("\ufeff").strip()):
            continue
        try:
            record, end = _parse(content)
            if end < len(content):
                raise ValueError("extra data")
        except (ValueError, RecursionError) as error:
            raise LowshotError(
                f"{request.member}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
                "Each line must hold one whole object."
            ) from error
        yield line, record


def _json_array(text: str, request: Request) -> Iterator[tuple[int, Any]]:
    """Each item, with the line on which it starts."""
    line, previous, start = 1, 0, text.index("{")
    while True:
        try:
            item, end = _parse(text, start)
            if not (after := _AFTER_ITEM.match(text, end)):
                raise json.JSONDecodeError("Expecting ',' or the list's end", text, end)
        except (ValueError, RecursionError) as error:
            raise LowshotError(
                f"{request.member} is not valid JSON ({error}). Write one list of objects, or one "
                "object a line."
            ) from error
        line += text.count("\n", previous, start)
        yield line, item
        if after[1]:
            return
        previous, start = start, after.end()


def _inner_fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        yield prefix + name, value
        if isinstance(value, dict) and prefix.count(".") < _DEEPEST:
            yield from _inner_fields(value, f"{prefix}{name}.")


def json_rows(text: Opener, request: Request) -> Iterator[Row]:
    positions: dict[tuple[str, ...], list[int | None]] = {}
    is_list = _LIST_OF_OBJECTS.match(text().read(1_000_000))
    records = _json_array(text().read(), request) if is_list else _json_lines(text(), request)
    is_survey = isinstance(request, Survey)
    for line, record in records:
        if not isinstance(record, dict):
            raise LowshotError(
                f"{request.member}, line {line}: not a JSON object. Write one object a line."
            )
        if is_survey and dict in map(type, record.values()):
            record = dict(_inner_fields(record))
        fields, values = tuple(record), [*record.values()]
        if (places := positions.get(fields)) is None:
            if not (is_survey or request.is_header(fields)):
                raise LowshotError(
                    f"{request.member}, line {line}: needs the fields {', '.join(request.wanted)}, "
                    f"and has {[field[:30] for field in fields[:10]]}. Add or rename them."
                )
            places = positions[fields] = request.positions(fields)
        yield line, ["" if at is None else cell_text(values[at]) for at in places]


def _parquet_cells(file: Any, request: Request) -> Iterator[tuple[str, ...]]:
    import pyarrow as pa

    def with_inner_fields(table: Any) -> dict[str, Any]:
        parts = [table, table.flatten()] if isinstance(request, Survey) else [table]
        return {name: part[name] for part in parts for name in part.column_names}

    def texts(column: Any) -> list[str]:
        if column.type == pa.float32():  # or 0.853 would read 0.8529999852180481
            column = column.cast(pa.string()).cast(pa.float64())
        return [*map(cell_text, column.to_pylist())]

    header = [*with_inner_fields(file.schema_arrow.empty_table())]
    if not (isinstance(request, Survey) or request.is_header(header)):
        raise request.no_header([header])
    names = [None if at is None else header[at] for at in request.positions(header)]
    outer = [
        column
        for column in file.schema_arrow.names
        if any(f"{name}.".startswith(f"{column}.") for name in names)
    ]
    for batch in file.iter_batches(_ROWS_AT_ONCE, columns=outer, use_threads=False):
        found = with_inner_fields(pa.Table.from_batches([batch]))
        blank = [""] * len(batch)
        columns = [blank if name is None else texts(found[name]) for name in names]
        yield from zip(*columns or [blank], strict=True)


def parquet_rows(content: bytes, request: Request) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(request.member, size=sum(group.total_byte_size for group in groups))
        request.check_rows(file.metadata.num_rows)
        request.features = (file.schema_arrow.metadata or {}).get(b"huggingface", b"").decode()
        yield from enumerate(map(list, _parquet_cells(file, request)), start=1)
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise LowshotError(
            f"{request.member} is not a readable Parquet file ({error}). Save it again."
        ) from error
