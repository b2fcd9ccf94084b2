"""What a partial installation lacks, and how to add it. This needs no extra itself."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Literal

from lowshot.core.errors import LowshotError

Extra = Literal["light", "models", "workflow"]


def install_command(extra: Extra) -> str:
    """With this Python, where pip finds lowshot installed and looks only for what it needs."""
    return shlex.join([sys.executable, "-m", "pip", "install", f"lowshot[{extra}]"])


def _is_installed(name: str) -> bool:
    return any(True for _ in metadata.distributions(name=name))


def missing(extra: Extra) -> list[str]:
    """By the package's own metadata, so that pyproject.toml has the only list."""
    listed = metadata.requires("lowshot") if _is_installed("lowshot") else None
    pattern = re.compile(rf"([\w.-]+).*; extra == ['\"]{extra}['\"]")
    names = [found[1] for found in map(pattern.fullmatch, listed or []) if found]
    return [name for name in names if not _is_installed(name)]


def require(extra: Extra, purpose: str) -> None:
    if names := missing(extra):
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
        raise LowshotError(
            f"{purpose} needs packages that are not installed ({listed}). Add them with:\n"
            f"  {install_command(extra)}"
        )


@contextmanager
def explaining_imports(purpose: str, extra: Extra = "workflow") -> Iterator[None]:
    """Turns a failed import into a LowshotError, if the installation is a partial one."""
    try:
        yield
    except ModuleNotFoundError:
        require(extra, purpose)
        raise
