"""How large a table may be. The official DBpedia training set has 560,000 rows in under 0.2 GB."""

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member

MAX_BYTES = 2_000_000_000  # once unpacked
MAX_ROWS = 10_000_000
_CHUNK_BYTES = 1 << 24


def check_size(member: Member, *, size: int = 0, rows: int = 0) -> None:
    for found, limit, unit in ((size, MAX_BYTES, "bytes"), (rows, MAX_ROWS, "rows")):
        if found > limit:
            raise LowshotError(
                f"{member} holds more than {limit:,} {unit}, the limit for a table. "
                "Save a sample of its rows, or only the columns in use."
            )


def read_within_limit(member: Member) -> bytes:
    chunks, size = [], 0
    try:
        if member.inner is None:
            check_size(member, size=member.path.stat().st_size)
        with member.open() as file:
            while chunk := file.read(_CHUNK_BYTES):
                size += len(chunk)
                check_size(member, size=size)
                chunks.append(chunk)
    except OSError as error:
        raise LowshotError(
            f"{member} cannot be read ({error.strerror or error}). Check the path."
        ) from error
    return b"".join(chunks)
