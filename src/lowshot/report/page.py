"""The report: one page that needs no other file."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2

from lowshot.core.files import Json, write_text
from lowshot.core.job import Job
from lowshot.report.comparison import MEANINGS, read_csv
from lowshot.report.costs import cost_of, costs_by_stage, duration, software
from lowshot.report.page_items import items_of
from lowshot.report.results import makers_of, read_results
from lowshot.report.verdicts import rulings, tallies


def _provenance(records: Sequence[Json], unrecorded: Sequence[Path]) -> Json:
    days = sorted(record["finished"][:10] for record in records)
    return {
        "stages": costs_by_stage(records),
        "total": cost_of("All", records),
        "software": software(records),
        "unrecorded": unrecorded,
        "days": [*dict.fromkeys([days[0], days[-1]])],
    }


def _template(folders: Sequence[str]) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"json": json.dumps, "duration": duration}
    environment.globals |= {"rulings": rulings, "tallies": tallies}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # unsorted
    return environment.get_template("page.html")


def write_page(job: Job, records: Sequence[Json], unrecorded: Sequence[Path]) -> None:
    """`records` are those of the jobs that the page is made from; `unrecorded` results lack one."""
    found, makers = read_results(job), makers_of(job)
    comparison = [fields for path in job.inputs.get("comparison", []) for fields in read_csv(path)]
    figures = {path.stem: path for path in job.inputs["figures"]}

    def shown(chapter: Json) -> Json:
        name, results = chapter["name"], found[chapter["name"]]
        return chapter | {
            "results": results,
            "shown": [*items_of(chapter, lambda stem: makers[stem](results), figures, comparison)],
            "has_verdicts": any(each["section"] == "verdicts" for each in chapter["exhibits"]),
            "statuses": Counter(each["status"] for each in comparison if each["paper"] == name),
        }

    page = _template(job.options["templates"]).render(
        run=job.run.name,
        papers=[*map(shown, job.settings["chapters"])],
        absent=job.settings["absent"],
        meanings=MEANINGS if comparison else None,
        departures=job.settings["departures"],
        sections=[section for results in found.values() for section in results.page_sections()],
        provenance=_provenance(records, unrecorded),
    )
    write_text(job.outputs["page"], page)
