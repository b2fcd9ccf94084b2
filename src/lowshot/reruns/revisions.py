"""Which fingerprints of a stage count as the same code.

The shipped `lock.json` says so for lowshot's own changes, and a run's `accepted.json` for a user's.
A fingerprint that neither lists stands for itself.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from lowshot.core.files import Json, read_json, write_json
from lowshot.reruns.provenance import git_commit

LOCK = Path(__file__).with_name("lock.json")


def _counts_as(changes: Sequence[Json], stage: str, code: str) -> str:
    for change in reversed(changes):
        if (change["stage"], change["code"]) == (stage, code):
            return str(change["counts_as"])
    return code


@cache
def locked_changes() -> list[Json]:
    return [*read_json(LOCK)["changes"]]


def revision(stage: str, fingerprint: str) -> str:
    """The fingerprint of the first released code that gave this code's results."""
    return _counts_as(locked_changes(), stage, fingerprint)


class Accepted:
    """The changes of code that a user has declared harmless to a run."""

    def __init__(self, run: Path) -> None:
        self._path = run / "accepted.json"
        self.changes: list[Json] = read_json(self._path)["changes"] if self._path.exists() else []

    def counts_as(self, stage: str, fingerprint: str) -> str:
        """What stands for the code in the run's records."""
        return _counts_as(self.changes, stage, revision(stage, fingerprint))

    def add(self, changes: Mapping[tuple[str, str], str], reason: str) -> None:
        """`changes` maps a stage and its present revision to the earlier one."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        about = {"reason": reason, "date": now, "git_commit": git_commit()}
        self.changes += [
            {"stage": stage, "code": code, "counts_as": earlier, **about}
            for (stage, code), earlier in changes.items()
        ]
        write_json(self._path, {"changes": self.changes})
