"""`lowshot export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    run: Annotated[Path, typer.Argument(help="A run's folder, such as results/small.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or an empty folder.")],
    model: Annotated[str, typer.Option(help="One of the run's models.")] = "metavl",
) -> None:
    """Write a trained model, with its card, into a folder that needs nothing else."""
    from lowshot.core.runs import Run
    from lowshot.metavl.export.write import export as write

    size = write(Run(run), model, folder)
    typer.echo(f"{folder} has {model}, in {size / 1e6:,.0f} MB. Its README.md is the card.")
