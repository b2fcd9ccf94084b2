"""`lowshot kept`."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

from lowshot.core.errors import LowshotError


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


def kept(
    run: Annotated[Path, typer.Argument(help="A run's folder, such as results/demo.")],
    stage: Annotated[list[str] | None, typer.Option(help="Only this stage; repeatable.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete what is listed.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object an item.")] = False,
) -> None:
    """List the replaced trainings and checkpoints that a run keeps, or clear them."""
    from tabulate import tabulate

    from lowshot.cli.run_plan import planned_run
    from lowshot.pipeline.typos import did_you_mean
    from lowshot.reruns.inventory import kept_items

    with planned_run(run) as (plan, records):
        for name in {*(stage or ())} - {*plan.stages}:
            raise LowshotError(f"there is no stage {name}.{did_you_mean(name, plan.stages)}")
        items = [i for i in kept_items(plan, records) if not stage or i.job.split()[0] in stage]
        spare = [item for item in items if not item.needed]
        for item in spare if clear else ():
            shutil.rmtree(item.folder)
    if as_json:
        return typer.echo(json.dumps([item._asdict() for item in items], indent=1, default=str))
    if not items:
        return typer.echo(f"{run} keeps nothing beside its present results.")
    rows = [
        [item.job + " *" * item.needed, item.holds, _size(item.bytes), item.date, item.differs]
        for item in items
    ]
    headers = ["job", "kept", "size", "made", "against the run's last start"]
    typer.echo(tabulate(rows, headers, maxcolwidths=[None] * 4 + [60], disable_numparse=True))
    if len(spare) < len(items):
        typer.echo("\n* The job has yet to finish, and may need this. It is not cleared.")
    total = f"{len(spare):,} item(s) of {_size(sum(item.bytes for item in spare))}"
    return typer.echo(f"\nDeleted {total}." if clear else f"\n--clear would delete {total}.")
