"""MetaICL's target tasks -> one table of demonstrations and test rows."""

from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.parquet import write_rows
from lowshot.core.streams import shuffled
from lowshot.data.folder import DatasetFolder, Member
from lowshot.data.names import target_names
from lowshot.metavl.data.settings import Targets
from lowshot.metavl.data.task_files import task_rows


def _test_rows(member: Member, task: str) -> list[Json]:
    rows = []
    for line, row in task_rows(member, task):
        if not row["input"] or row["output"].strip() not in map(str.strip, row["options"]):
            raise LowshotError(
                f"{member}, line {line}: a test row needs an `input`, and `options` that "
                "include its `output`."
            )
        rows.append(row)
    return rows


def prepare_targets(settings: Targets, root: Path, output: Path) -> None:
    """A row's `seed` is that of its set of demonstrations, or null for a test row."""
    folder, rows = DatasetFolder(root), []
    for task in settings.names:
        for seed in [*settings.seeds, None]:
            member = folder.require(target_names(task, seed))
            if seed is None:
                found = shuffled(_test_rows(member, task), settings.test_rows, 0, task)
            else:
                found = [row for _, row in task_rows(member, task)]
            rows += [row | {"seed": seed, "has_options": bool(row["options"])} for row in found]
    write_rows(output, rows)
