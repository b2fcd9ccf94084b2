"""The jobs behind a page."""

from pathlib import Path

from lowshot.core.files import Json, read_json
from lowshot.core.job import Job
from lowshot.core.runs import JUDGEMENTS
from lowshot.reruns.records import Records


def records_behind(job: Job) -> tuple[list[Json], list[Path]]:
    """The records of all that the page is made from, and the results that have none.

    Found through the records' own links, so leftovers of other configs and targets do not count.
    """
    run = job.outputs["page"].parent
    records, read = Records(run), [path for paths in job.inputs.values() for path in paths]
    behind = records.with_sources(records.makers(read))
    unrecorded = {*read, *(path for record in behind for path in record.inputs)} - {*records.maker}
    return [read_json(record.path) for record in behind], sorted(
        path for path in unrecorded if path.is_relative_to(run) and path.parent != run / JUDGEMENTS
    )
