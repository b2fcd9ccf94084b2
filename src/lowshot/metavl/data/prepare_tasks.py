"""MetaICL's meta-training tasks -> one table."""

import math
from collections import defaultdict
from pathlib import Path

from lowshot.core.files import Json
from lowshot.core.parquet import write_rows
from lowshot.core.streams import shuffled
from lowshot.data.folder import DatasetFolder, Member
from lowshot.metavl.data.settings import Tasks
from lowshot.metavl.data.task_files import task_rows, training_names


def read_task(member: Member, task: str, limit: int, share: float = 1) -> list[Json]:
    """The first rows of each task in a file, which is already shuffled; then a random share."""
    tasks: dict[str, list[Json]] = defaultdict(list)
    for _, row in task_rows(member, task):
        if len(tasks[row["task"]]) < limit:
            row["has_options"] = bool(row.pop("options"))
            tasks[row["task"]].append(row)
    if share < 1:
        tasks = {n: shuffled(rows, math.ceil(share * len(rows)), 0, n) for n, rows in tasks.items()}
    return [row for rows in tasks.values() for row in rows]


def prepare_tasks(settings: Tasks, root: Path, output: Path) -> None:
    folder, rows = DatasetFolder(root), []
    for task in settings.names:
        for names in training_names(folder, task):
            rows += read_task(folder.require(names), task, settings.rows_per_task, settings.share)
    write_rows(output, rows)
