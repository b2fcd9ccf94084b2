"""The report: one page that needs no other file."""

import base64
import json
import re
from collections.abc import Iterable
from pathlib import Path

import jinja2

from lowshot.core.files import write_text
from lowshot.core.job import Job
from lowshot.report.comparison import read_csv
from lowshot.report.results import read_results
from lowshot.report.tables import build_table

_TITLES = {
    "metavl": "MetaVL: Transferring In-Context Learning Ability From Language Models to "
    "Vision-Language Models",
    "samplesize": "Revisiting Sample Size Determination in Natural Language Understanding",
    "evidence": "MetaVL under controls, and under other seeds, shots and prompts",
}


def _names_of(paper: str, stems: Iterable[str]) -> list[str]:
    return [stem.removeprefix(f"{paper}_") for stem in stems if stem.startswith(paper)]


def _heading(name: str) -> str:
    return re.sub(r"(\d+)$", r" \1", name).replace("_", " ").capitalize()


def write_report(job: Job) -> None:
    published = {
        (entry["paper"], f"table{entry['table']}", entry["row"], entry["column"]): entry
        for comparison in job.inputs.get("comparison", [])
        for entry in read_csv(comparison)
    }
    figures = {path.stem: path for path in job.inputs["figures"]}
    papers = [
        {
            "key": paper,
            "title": _TITLES[paper],
            "results": results,
            "tables": {
                name: build_table(results, name)
                for name in _names_of(paper, job.settings["tables"])
            },
            "figures": {
                name: base64.b64encode(figures[f"{paper}_{name}"].read_bytes()).decode()
                for name in _names_of(paper, figures)
            },
        }
        for paper, results in read_results(job).items()
    ]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"json": json.dumps, "heading": _heading}
    page = environment.get_template("page.html").render(
        papers=papers, published=published, departures=job.settings["departures"]
    )
    write_text(job.outputs["page"], page)
