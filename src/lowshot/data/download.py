"""Fetching one file: resumed, retried and verified."""

import logging
import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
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
_PROBE_ATTEMPTS, _PROBE_SECONDS = 3, 15
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)

WAYS_ROUND = (
    "Set `data_root` to a folder that holds these files, or `mirror` to a server that does."
)


class _Refused(Exception):
    """Asking this address again would not help."""


def download(
    urls: Sequence[str], target: Path, expected: Checksum, first_wait_seconds: float = 2
) -> None:
    """Fetch `target` from the first address that gives the expected bytes.

    Where no checksum is known, the first one seen is kept beside the file and enforced from then.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, note, lock = (_beside(target, suffix) for suffix in ("part", "json", "lock"))
    failures = []
    with FileLock(lock):
        wanted = expected.sha256 or (read_json(note)["sha256"] if note.exists() else None)
        # Another run may have fetched it while this one waited for the lock.
        if target.exists() and sha256(target) == wanted:
            return
        require_space({target: bytes_left(target, expected.bytes)})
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


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name}.{suffix}")


def bytes_left(target: Path, size: int | None) -> int:
    return max(0, (size or 0) - _size(_beside(target, "part")))


def require_space(needs: Mapping[Path, int]) -> None:
    """For all these files together. Their folders may be links to different disks."""
    totals: Counter[int] = Counter()
    folders = {}
    for target, size in needs.items():
        folder = next(filter(Path.exists, target.absolute().parents))
        folders[folder.stat().st_dev] = folder
        totals[folder.stat().st_dev] += size
    for disk, folder in folders.items():
        if totals[disk] > (free := shutil.disk_usage(folder).free):
            raise LowshotError(
                f"{folder} has {free // _MB:,} MB free, and the downloads need "
                f"{totals[disk] // _MB:,} MB. Free some, or make results/downloads a link to a "
                "larger disk."
            )


def _get(url: str, start: int | None, seconds: float) -> requests.Response:
    # Byte ranges count the bytes as sent, so the server must not compress them.
    wanted = {} if start is None else {"Range": f"bytes={start}-"}
    headers = {"Accept-Encoding": "identity", **wanted}
    return requests.get(url, headers=headers, stream=True, timeout=seconds)


def _require_file(response: requests.Response) -> None:
    status = response.status_code
    if 400 <= status < 500 and status != HTTPStatus.TOO_MANY_REQUESTS:
        raise _Refused(f"{status} {response.reason}")
    response.raise_for_status()
    if response.headers.get("Content-Type", "").startswith("text/html"):
        raise _Refused("it sent a web page, not the file")


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(requests.HTTPError),
    stop=tenacity.stop_after_attempt(_PROBE_ATTEMPTS),
    wait=tenacity.wait_exponential(),
    reraise=True,
)
def _probe(url: str, size: int | None) -> None:
    # Not HEAD, which signed addresses refuse. The body is never read.
    with _get(url, None, _PROBE_SECONDS) as response:
        _require_file(response)
        offered = response.headers.get("Content-Length")
        if size and offered and int(offered) != size:
            raise _Refused(f"it offers {int(offered):,} bytes, not {size:,}")


def refusals(urls: Sequence[str], size: int | None) -> list[str]:
    """Why each address fails; nothing if one of them offers the file."""
    found = []
    for url in urls:
        try:
            _probe(url, size)
        except (requests.ConnectionError, requests.Timeout) as error:
            found.append(f"{url} cannot be reached ({type(error).__name__})")
        except (requests.RequestException, _Refused) as error:
            found.append(f"{url}: {error}")
        else:
            return []
    return found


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
    with _get(url, have or None, _TIMEOUT_SECONDS) as response:
        status = response.status_code
        if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            if response.headers.get("Content-Range") == f"bytes */{have}":
                return
            partial.unlink(missing_ok=True)
            response.raise_for_status()
        _require_file(response)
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
    with partial.open("rb") as file:
        start = file.read(100)
    if _WEB_PAGE.match(start):
        problem = "it sent a web page, not the file"
    elif size not in (None, _size(partial)):
        problem = f"it sent {_size(partial):,} bytes, not {size:,}"
    elif wanted not in (None, found):
        problem = f"its SHA-256 is {found}, not {wanted}"
    else:
        return found
    partial.unlink()
    raise _Refused(problem)
