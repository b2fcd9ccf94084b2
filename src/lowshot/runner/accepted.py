"""`accepted.json`: the changes of code that a user has declared harmless to a run."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from lowshot.core.files import Json, read_json, write_json
from lowshot.runner.provenance import git_commit


class Accepted:
    def __init__(self, run: Path) -> None:
        self._path = run / "accepted.json"
        self.changes: list[Json] = read_json(self._path)["changes"] if self._path.exists() else []

    def counts_as(self, stage: str, code: str) -> str:
        """The fingerprint that stands for `code`: that of the results which were kept."""
        for change in reversed(self.changes):
            if (change["stage"], change["code"]) == (stage, code):
                return str(change["counts_as"])
        return code

    def add(self, changes: Mapping[tuple[str, str], str], reason: str) -> None:
        """`changes` maps a stage and its present fingerprint to the earlier one."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        about = {"reason": reason, "date": now, "git_commit": git_commit()}
        self.changes += [
            {"stage": stage, "code": code, "counts_as": earlier, **about}
            for (stage, code), earlier in changes.items()
        ]
        write_json(self._path, {"changes": self.changes})
