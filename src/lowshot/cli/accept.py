"""`lowshot accept`."""

from pathlib import Path
from typing import Annotated

import typer

from lowshot.core.errors import LowshotError


def accept(
    run: Annotated[Path, typer.Argument(help="A run's folder, such as results/demo.")],
    reason: Annotated[str, typer.Option(help="Why the change cannot alter the results.")],
    stage: Annotated[
        list[str] | None,
        typer.Option(help="Only this stage; repeatable. Default: all but tables and figures."),
    ] = None,
) -> None:
    """Keep a run's results after a harmless change of code, and record that."""
    from lowshot.cli.run_plan import planned_run
    from lowshot.reruns.accept import accept as keep

    if not reason.strip():
        raise LowshotError("--reason is empty. Say why the change is harmless.")
    with planned_run(run) as (plan, records):
        stages = keep(plan, records, stage or [], reason.strip())
    if stages:
        typer.echo(f"Accepted for {', '.join(stages)}, and recorded in {run / 'accepted.json'}.")
    else:
        typer.echo("Nothing to accept: the code of these stages has not changed.")
