"""The report: one page that needs no other file."""

import base64
import json
from pathlib import Path

import jinja2

from lowshot.core.files import write_text
from lowshot.core.job import Job
from lowshot.report.comparison import read_csv
from lowshot.report.results import read_results
from lowshot.report.tables import tables_of

_TITLES = {
    "metavl": "MetaVL: Transferring In-Context Learning Ability From Language Models to "
    "Vision-Language Models",
    "samplesize": "Revisiting Sample Size Determination in Natural Language Understanding",
}


def write_report(job: Job) -> None:
    published = {
        (entry["paper"], int(entry["table"]), entry["row"], entry["column"]): entry
        for entry in read_csv(job.input("comparison"))
    }
    papers = [
        {
            "key": paper,
            "title": _TITLES[paper],
            "results": results,
            "tables": tables_of(results),
            "figures": [
                base64.b64encode(path.read_bytes()).decode()
                for path in job.inputs["figures"]
                if path.name.startswith(paper)
            ],
        }
        for paper, results in read_results(job).items()
    ]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["json"] = json.dumps
    page = environment.get_template("page.html").render(
        papers=papers, published=published, departures=job.settings["departures"]
    )
    write_text(job.outputs["page"], page)
