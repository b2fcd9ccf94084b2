"""Finding and reading MetaICL's files."""

import io
import json
from collections.abc import Iterator

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.data.decoding import decode
from lowshot.data.folder import DatasetFolder, Member
from lowshot.data.names import task_names
from lowshot.metavl.data.json_records import text_field


def training_names(folder: DatasetFolder, task: str) -> list[list[str]]:
    """The possible names of each of a task's files. MetaICL writes one for each instruction."""
    ending = task_names("")[0]
    names = {Member(path).name for path in folder.files}
    each = sorted(n for n in names if n.startswith(f"inst:{task}:") and n.endswith(ending))
    return [[name] for name in each] or [task_names(task)]


def task_rows(member: Member, task: str) -> Iterator[tuple[int, Json]]:
    """Each line's number and record."""
    found = False
    lines = io.StringIO(decode(member.read(), member), newline=None)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            texts = {field: text_field(record, field) for field in ("input", "output")}
            options = [str(option) for option in record.get("options") or [] if option != ""]
        except (ValueError, KeyError, TypeError) as error:
            raise LowshotError(
                f"{member}, line {number}: not a JSON object with `input` and `output` ({error})."
            ) from error
        found = True
        # A file of instruction data can hold several tasks, told apart by this field.
        yield number, {"task": str(record.get("task", task)), **texts, "options": options}
    if not found:
        raise LowshotError(f"{member} is empty.")
