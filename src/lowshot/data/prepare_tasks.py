"""MetaICL's meta-training tasks -> one table."""

import io
import json
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.parquet import write_rows
from lowshot.data.folder import DatasetFolder, Member
from lowshot.data.json_records import text_field
from lowshot.data.names import task_names
from lowshot.data.settings import Tasks
from lowshot.data.tables import decode


def read_task(member: Member, task: str, limit: int) -> list[Json]:
    """The first rows of a task's file; MetaICL's files are already shuffled."""
    rows: list[Json] = []
    for number, line in enumerate(
        io.StringIO(decode(member.read(), member), newline=None), start=1
    ):
        if len(rows) == limit:
            break
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            texts = {field: text_field(record, field) for field in ("input", "output")}
            has_options = any(option != "" for option in record.get("options") or [])
        except (ValueError, KeyError, TypeError) as error:
            raise LowshotError(
                f"{member}, line {number}: not a JSON object with `input` and `output` ({error})."
            ) from error
        # A file of instruction data holds several tasks, told apart by this field.
        rows.append({"task": str(record.get("task", task)), **texts, "has_options": has_options})
    if not rows:
        raise LowshotError(f"{member} is empty.")
    return rows


def prepare_tasks(settings: Tasks, root: Path, output: Path) -> None:
    folder = DatasetFolder(root)
    rows = []
    for task in settings.names:
        rows += read_task(folder.require(task_names(task)), task, settings.rows_per_task)
    write_rows(output, rows)
