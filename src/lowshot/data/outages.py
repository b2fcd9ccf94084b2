"""Telling a source's outage from its refusal, and waiting an outage out."""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import TypeVar

import tenacity
import urllib3
from huggingface_hub.utils import parse_ratelimit_headers

T = TypeVar("T")

_log = logging.getLogger(__name__)
PATIENCE_HOURS = 2
_PATIENCE_SECONDS = PATIENCE_HOURS * 3600
_BACKING_OFF = tenacity.wait_exponential(multiplier=2, max=180)
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class SourceError(Exception):
    def __init__(self, reason: str) -> None:
        # HF_ENDPOINT or a proxy may have a password in its address.
        super().__init__(re.sub(r"(?<=://)[^/\s]*@", "", reason))


class Refusal(SourceError):
    """Asking again would not help."""


class Outage(SourceError):
    """Asking again may help, after the `seconds` that the server asked for."""

    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Unreachable(Outage):
    """No server answered."""


def _seconds_asked(headers: Mapping[str, str]) -> float:
    limit = parse_ratelimit_headers(headers)
    if limit and limit.remaining == 0:
        return float(limit.reset_in_seconds + 1)
    with suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().parse_retry_after(headers.get("Retry-After", "0"))
    return 0


def of_status(status: int, headers: Mapping[str, str], reason: str) -> SourceError:
    if status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _PASSING:
        return Refusal(reason)
    if (seconds := _seconds_asked(headers)) > _PATIENCE_SECONDS:
        return Refusal(f"{reason}, and it asks for a wait of over {PATIENCE_HOURS} hours")
    return Outage(reason, seconds)


def of_connection(error: BaseException) -> SourceError:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Refusal(f"its certificate is not trusted ({error})")
    return Unreachable(f"the connection failed ({type(error).__name__})")


def _wait(state: tenacity.RetryCallState) -> float:
    outage = state.outcome and state.outcome.exception()
    assert isinstance(outage, Outage)
    seconds = max(outage.seconds, _BACKING_OFF(state))
    _log.info("%s. Waited %.0f s so far; next try in %.0f s", outage, state.idle_for, seconds)
    return seconds


def outlasting(attempt: Callable[[], T], progress: Callable[[], int]) -> T:
    """Repeat `attempt` after each Outage, until `progress` has not risen for PATIENCE_HOURS."""
    furthest = progress()

    def stop(state: tenacity.RetryCallState) -> bool:
        return state.idle_for >= _PATIENCE_SECONDS

    def restart_on_progress(state: tenacity.RetryCallState) -> None:
        nonlocal furthest
        if progress() > furthest:
            furthest, state.idle_for, state.attempt_number = progress(), 0, 1

    retry = tenacity.retry_if_exception_type(Outage)
    return tenacity.Retrying(
        retry=retry, after=restart_on_progress, wait=_wait, stop=stop, reraise=True
    )(attempt)
