"""The one reader for the tables that users bring: CSV, TSV, JSON Lines, Parquet and xlsx."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from lowshot.core.errors import LowshotError
from lowshot.data.decoding import decode
from lowshot.data.folder import Member
from lowshot.data.tables import limits
from lowshot.data.tables.columns import Request, Row
from lowshot.data.tables.delimited import delimited_rows
from lowshot.data.tables.typed import json_rows, parquet_rows, xlsx_rows

__all__ = ["TABLE_SUFFIXES", "Row", "read_columns"]

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")

_OLD_OR_LOCKED_EXCEL = b"\xd0\xcf\x11\xe0"
_JSON_OBJECT = re.compile(r'\s*(\[\s*)?\{\s*"')


def _rows(request: Request) -> Iterator[Row]:
    """The content decides the format, since files are often saved under the wrong suffix."""
    member = request.member
    content = limits.read_within_limit(member)
    name = member.name.lower()
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or name.endswith(".parquet")):
        return parquet_rows(content, request)
    if content.startswith(b"PK\x03\x04"):
        return xlsx_rows(content, request)
    if content.startswith(_OLD_OR_LOCKED_EXCEL):
        raise LowshotError(
            f"{member} is an old or password-protected Excel file. Save it as plain xlsx or CSV."
        )
    text = decode(content, member)
    if name.endswith((".jsonl", ".ndjson", ".json")) or _JSON_OBJECT.match(text):
        return json_rows(text, request)
    return delimited_rows(text, request)


def read_columns(
    member: Member,
    wanted: Sequence[str],
    columns: Sequence[str] | None = None,
    *,
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> list[Row]:
    """Each row's line number, with its `wanted` and then its `optional` cells as text.

    `columns` names those of a file with no header, and `aliases` lists other headers for a name.
    An absent optional cell or a null is "", and a list or an object comes as its JSON text.
    """
    rows = _rows(Request(member, wanted, columns, optional, aliases or {}))
    found = list(islice(rows, limits.MAX_ROWS + 1))
    limits.check_size(member, rows=len(found))
    if not found:
        raise LowshotError(f"{member} has no rows. Is it the right file?")
    return found
