"""Keeping a user name and password that the config gives in an address out of files and messages.

They travel to the jobs in the environment, which other users cannot read.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from lowshot.core.files import Json

__fingerprinted__ = False

_VARIABLE = "LOWSHOT_LOGINS"
_KEYS = ("mirror", "sources")
# A password may hold a bare `@` or `/`. After a host, a colon is followed by the port instead.
_ADDRESS = re.compile(r"(\s*\w+:/+)?+([^/:\[]*:(?!\d+/).*|[^/]*)@(.*)", re.DOTALL)


def _stripped(value: Any, found: Callable[[str, str], object]) -> Any:
    if isinstance(value, Mapping):
        return {key: _stripped(inner, found) for key, inner in value.items()}
    if isinstance(value, list):
        return [_stripped(inner, found) for inner in value]
    if isinstance(value, str) and (match := _ADDRESS.fullmatch(value)):
        scheme, login, rest = match.groups("")
        found(scheme + rest, login)
        return scheme + rest
    return value


def without_logins(
    config: Mapping[str, Any], found: Callable[[str, str], object] = lambda *_: None
) -> Json:
    """`found` is called with each address that had a login, and with that login."""
    return {
        key: _stripped(value, found) if key in _KEYS else value for key, value in config.items()
    }


def _known() -> dict[str, str]:
    return dict(json.loads(os.environ.get(_VARIABLE, "{}")))


def hidden(arguments: Iterable[str]) -> list[str]:
    """Without the logins that have been taken."""
    arguments = [*arguments]
    for login in _known().values():
        arguments = [each.replace(f"//{login}@", "//") for each in arguments]
    return arguments


def take_logins(config: Mapping[str, Any]) -> Json:
    """The config without its logins, which `login_for` gives here and in the jobs started here."""

    def keep(address: str, login: str) -> None:
        start = address.partition("{")[0].rstrip("/")
        os.environ[_VARIABLE] = json.dumps(_known() | {start: login})
        sys.argv = hidden(sys.argv)  # Snakemake logs its command line

    return without_logins(config, keep)


def login_for(url: str) -> tuple[bytes, bytes] | None:
    known = _known()
    origin = url.split("/")[:3]
    starts = [each for each in known if url.startswith(each) and each.split("/")[:3] == origin]
    if not starts:
        return None
    user, _, password = known[max(starts, key=len)].partition(":")
    return unquote_to_bytes(user), unquote_to_bytes(password)
