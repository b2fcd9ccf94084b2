"""Fetching one file: resumed, retried and verified."""

import logging
import shutil
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path

import requests
import tenacity
from filelock import FileLock

from lowshot.core.digests import sha256
from lowshot.core.errors import LowshotError
from lowshot.core.files import read_json, write_json
from lowshot.core.progress import Progress
from lowshot.data.settings import Checksum

_log = logging.getLogger(__name__)
_ATTEMPTS = 6
_TIMEOUT_SECONDS = 60
_MB = 10**6


class _Refused(Exception):
    """Asking this address again would not help."""


def download(
    urls: Sequence[str], target: Path, expected: Checksum, first_wait_seconds: float = 2
) -> None:
    """Fetch `target` from the first address that gives the expected bytes.

    Where no checksum is known, the first one seen is kept beside the file and enforced from then.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, note, lock = (
        target.with_name(f".{target.name}.{suffix}") for suffix in ("part", "json", "lock")
    )
    failures = []
    with FileLock(lock):
        wanted = expected.sha256 or (read_json(note)["sha256"] if note.exists() else None)
        # Another run may have fetched it while this one waited for the lock.
        if target.exists() and sha256(target) == wanted:
            return
        _require_space(partial, expected.bytes)
        for url in urls:
            try:
                _transfer(url, partial, first_wait_seconds)
                found = _verified(partial, expected.bytes, wanted)
            except (requests.RequestException, _Refused) as error:
                failures.append(f"\n  {url}: {error}")
                continue
            write_json(note, {"url": url, "sha256": found, "bytes": partial.stat().st_size})
            partial.replace(target)
            return
    place = f"{target.parent.name}/{target.name}"
    remembered = f"\nThe checksum first seen is in {note}." if wanted != expected.sha256 else ""
    raise LowshotError(
        f"could not download {place}:{''.join(failures)}{remembered}\n"
        f"Set `data_root` to a folder that holds {place}, or `mirror` to a server that does."
    )


def _size(partial: Path) -> int:
    return partial.stat().st_size if partial.exists() else 0


def _require_space(partial: Path, size: int | None) -> None:
    needed, free = (size or 0) - _size(partial), shutil.disk_usage(partial.parent).free
    if needed > free:
        raise LowshotError(
            f"{partial.parent} has {free // _MB:,} MB free, and this file needs "
            f"{needed // _MB:,} MB. Free some, or make that folder a link to a larger disk."
        )


def _transfer(url: str, partial: Path, first_wait_seconds: float) -> None:
    """Try until several attempts in a row bring no further bytes."""
    while True:
        before = _size(partial)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(requests.RequestException),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=tenacity.wait_exponential(multiplier=first_wait_seconds),
            before_sleep=tenacity.before_sleep_log(_log, logging.INFO),
            reraise=True,
        )
        try:
            return retrying(_continue, url, partial)
        except requests.RequestException:
            if _size(partial) <= before:
                raise


def _continue(url: str, partial: Path) -> None:
    have = _size(partial)
    # Byte ranges count the bytes as sent, so the server must not compress them.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        status = response.status_code
        if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            if response.headers.get("Content-Range") == f"bytes */{have}":
                return
            partial.unlink(missing_ok=True)
        elif 400 <= status < 500 and status != HTTPStatus.TOO_MANY_REQUESTS:
            raise _Refused(f"{status} {response.reason}")
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise _Refused("it sent a web page, not the file")
        if status != HTTPStatus.PARTIAL_CONTENT:
            have = 0
        total = have + int(response.headers.get("Content-Length", 0))
        progress = Progress("MB", total // _MB or None, have // _MB)
        with partial.open("ab" if have else "wb") as file:
            for block in response.iter_content(2**16):
                have += file.write(block)
                progress.update(have // _MB)


def _verified(partial: Path, size: int | None, wanted: str | None) -> str:
    found = sha256(partial)
    if size not in (None, _size(partial)):
        problem = f"it sent {_size(partial):,} bytes, not {size:,}"
    elif wanted not in (None, found):
        problem = f"its SHA-256 is {found}, not {wanted}"
    else:
        return found
    partial.unlink()
    raise _Refused(problem)
