"""MetaICL's target tasks -> one table of demonstrations and test rows."""

from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.parquet import write_rows
from lowshot.core.streams import shuffled, stream
from lowshot.data.folder import DatasetFolder, Member
from lowshot.metavl.data.recipes import TARGETS
from lowshot.metavl.data.settings import Targets
from lowshot.metavl.data.task_files import INSTRUCTED, target_file, task_rows
from lowshot.metavl.data.templates import Template, read_templates, task_of


def _rows(member: Member, task: str, instructions: bool, is_test: bool) -> list[Json]:
    rows = []
    for line, row in task_rows(member, task, instructions):
        if is_test and not (
            row["input"] and row["output"].strip() in map(str.strip, row["options"])
        ):
            raise LowshotError(
                f"{member}, line {line}: a test row needs an `input`, and `options` that "
                "include its `output`."
            )
        rows.append(row)
    return rows


def _instructed(rows: list[Json], task: str, template: Template, member: Member) -> list[Json]:
    random = stream(0, "template", task)
    filled = (template.fill(each, random) for each in map(TARGETS[task].fields, rows) if each)
    found = [{"task": INSTRUCTED + task, **row} for row in filled if row]
    if not found:
        raise LowshotError(f"no row of {member} is laid out as MetaICL's are. Give its file.")
    if dropped := len(rows) - len(found):
        print(f"{member}: {dropped} of {len(rows)} rows cannot be split into fields; dropped.")
    return found


def prepare_targets(
    settings: Targets,
    root: Path,
    output: Path,
    instructions: bool = False,
    templates: Path | None = None,
) -> None:
    """A row's `seed` is that of its set of demonstrations, or null for a test row.

    `instructions` is the kind of `root`'s rows. With `templates`, they go into those.
    """
    folder, rows = DatasetFolder(root), []
    for task in settings.names:
        template = None
        if templates:
            wanted = [task_of(task, TARGETS[task].template or "")]
            (template,) = read_templates(DatasetFolder(templates), task, wanted)
        for seed in [*settings.seeds, None]:
            member = target_file(folder, task, seed, instructions)
            found = _rows(member, task, instructions, is_test=seed is None)
            if template:
                found = _instructed(found, task, template, member)
            if seed is None:
                found = shuffled(found, settings.test_rows, 0, task)
            rows += [row | {"seed": seed, "has_options": bool(row["options"])} for row in found]
    write_rows(output, rows)
