"""What `lowshot forecast` prints and writes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from lowshot.cli.forecast_curves import Found, say
from lowshot.core.errors import LowshotError
from lowshot.core.files import write_text
from lowshot.labelling.advice.decision import Decision
from lowshot.labelling.advice.questions import printable
from lowshot.labelling.report.text import as_text

_PAGE, _MOST_ON_A_PAGE = "forecast.html", 12


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LowshotError(
            f"cannot write {path} ({error.strerror}). Choose another place."
        ) from error


def write_plot(path: Path, decisions: Sequence[Decision]) -> None:
    from lowshot.labelling.report.plot import MAX_PANELS, panels_of, save_plot

    with _writing(path):
        save_plot(path, decisions)
    if (panels := panels_of(decisions))[MAX_PANELS:]:
        shown = sum(map(len, panels[:MAX_PANELS]))
        say(f"{path} shows the first {shown} of {sum(map(len, panels)):,} curves.")


def write_page(folder: Path, title: str, decisions: Sequence[Decision], notes: list[str]) -> None:
    from lowshot.labelling.report.page import as_page

    if decisions[_MOST_ON_A_PAGE:]:
        notes = [
            *notes,
            f"The page shows the first {_MOST_ON_A_PAGE} of {len(decisions):,} decisions.",
        ]
        say(notes[-1])
    with _writing(folder / _PAGE):
        write_text(folder / _PAGE, as_page(printable(title), decisions[:_MOST_ON_A_PAGE], notes))
    say(f"The page is {folder / _PAGE}")


def print_json(decisions: Sequence[Decision], found: Found) -> None:
    """In the order of the table."""
    answers = {id(a.curve): each.as_json(a) for each in decisions for a in each.answers}
    objects = [{"curve": c.name} | answers[id(c)] | {"read": found.read} for c in found.curves]
    typer.echo(json.dumps(objects, indent=1, allow_nan=False))


def print_text(decisions: Sequence[Decision], found: Found) -> None:
    typer.echo("\n\n".join([*map(as_text, decisions), "\n".join(map(printable, found.notes))]))
