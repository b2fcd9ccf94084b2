"""The entry point."""

import sys

import typer

from lowshot.cli.ask import ask
from lowshot.cli.forecast import forecast
from lowshot.cli.judge import judge
from lowshot.cli.score import score
from lowshot.core.errors import LowshotError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def lowshot() -> None:
    """Tools beside the workflow, which `snakemake` runs."""


for command in (forecast, score, ask, judge):
    app.command()(command)


def main() -> None:
    try:
        app()
    except LowshotError as error:
        sys.exit(f"lowshot: {error}")
