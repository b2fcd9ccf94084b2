"""The prepared datasets' files."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lowshot.core.files import FORMAT, Json, atomic, check_format


def write_rows(path: Path, rows: Sequence[Json], **metadata: str) -> None:
    table = pa.Table.from_pylist(rows, metadata={"format": str(FORMAT), **metadata})
    with atomic(path) as partial:
        pq.write_table(table, partial, compression="zstd")


def read_table(path: Path, split: str | None = None) -> pa.Table:
    metadata = pq.read_schema(path).metadata or {}
    check_format(path, metadata.get(b"format", b"none").decode())
    table = pq.ParquetFile(path).read().combine_chunks()
    if split is None:
        return table
    return table.filter([name == split for name in table["split"].to_pylist()])
