"""How large a table may be. The official DBpedia training set has 560,000 rows in under 0.2 GB."""

import gzip
import io
from typing import cast

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member

MAX_BYTES = 2_000_000_000  # once unpacked
MAX_ROWS = 10_000_000
MAX_SHEET_ROWS = 1_048_576  # Excel's own limit
CHUNK_BYTES = 1 << 24
_GZIP = b"\x1f\x8b"


def check_size(member: Member, *, size: int = 0, rows: int = 0, max_rows: int = 0) -> None:
    """`max_rows` is for a kind of table with a lower limit."""
    most = min(max_rows or MAX_ROWS, MAX_ROWS)
    for found, limit, unit in ((size, MAX_BYTES, "bytes"), (rows, most, "rows")):
        if found > limit:
            raise LowshotError(
                f"{member} holds more than {limit:,} {unit}, the limit for such a table. "
                "Save a sample of its rows, or only the columns in use."
            )


def read_within_limit(member: Member) -> bytes:
    """Unpacked if it is gzipped, whatever its name."""
    content = io.BytesIO()
    try:
        if member.inner is None:
            check_size(member, size=member.path.stat().st_size)
        with member.open() as stored:
            packed = cast(io.BufferedReader, stored).peek(2).startswith(_GZIP)
            file = gzip.GzipFile(fileobj=stored) if packed else stored
            while chunk := file.read(CHUNK_BYTES):
                check_size(member, size=content.tell() + len(chunk))
                content.write(chunk)
    except OSError as error:
        raise LowshotError(
            f"{member} cannot be read ({error.strerror or error}). Check the path."
        ) from error
    return content.getvalue()
