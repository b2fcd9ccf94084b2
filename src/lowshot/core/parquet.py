"""The prepared datasets' files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lowshot.core.files import FORMAT, Json, atomic, check_format

_ROWS_AT_ONCE = 8192


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]], **metadata: str) -> None:
    table = pa.Table.from_pylist(rows, metadata={"format": str(FORMAT), **metadata})
    with atomic(path) as partial:
        pq.write_table(table, partial, compression="zstd")


def read_table(path: Path, split: str | None = None) -> pa.Table:
    metadata = pq.read_schema(path).metadata or {}
    check_format(path, metadata.get(b"format", b"none").decode())
    file, parts = pq.ParquetFile(path), []
    # In parts, or reading would hold the table three times over.
    for part in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
        if split is not None:
            part = part.filter([name == split for name in part["split"].to_pylist()])
        parts.append(part)
    return pa.Table.from_batches(parts, file.schema_arrow)


class Rows(Sequence[Json]):
    """A table's rows, or those in `order`. They stay columnar, which takes far less memory."""

    def __init__(self, table: pa.Table, order: Sequence[int] | None = None) -> None:
        self._table, self._order = table, order

    def __len__(self) -> int:
        return len(self._table if self._order is None else self._order)

    def __getitem__(self, row: Any) -> Any:
        return self._table.slice(row if self._order is None else self._order[row], 1).to_pylist()[0]

    def __iter__(self) -> Iterator[Json]:
        if self._order is not None:
            return super().__iter__()
        return (row for part in self._table.to_batches(_ROWS_AT_ONCE) for row in part.to_pylist())
