"""A decision as one page that needs no network, and as a notebook's cell."""

from collections.abc import Sequence

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lowshot import __version__
from lowshot.labelling.advice.answer import Answer
from lowshot.labelling.advice.decision import Decision
from lowshot.labelling.report import TEMPLATES
from lowshot.labelling.report.plot import as_image, panels_of
from lowshot.labelling.report.text import grid, on_pilot


def _grid(answer: Answer) -> list[list[str]]:
    bought = [answer.bought] if answer.bought else []
    return grid(answer, sorted({answer.now, *answer.sizes, *bought}))


def _render(template: str, **values: object) -> str:
    pages = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    helpers = {"grid": _grid, "image": as_image, "on_pilot": on_pilot, "panels_of": panels_of}
    return pages.get_template(template).render(**helpers, **values)


def as_page(title: str, decisions: Sequence[Decision], notes: Sequence[str]) -> str:
    """`notes` say how the pilot was measured and read."""
    return _render(
        "forecast.html", title=title, decisions=decisions, notes=notes, version=__version__
    )


def as_cell(decision: Decision) -> str:
    return _render("cell.html", decision=decision)
