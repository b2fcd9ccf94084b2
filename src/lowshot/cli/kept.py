"""`lowshot kept`."""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lowshot.core.errors import LowshotError

if TYPE_CHECKING:
    from lowshot.reruns.inventory import KeptItem


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


def _table(items: Sequence["KeptItem"]) -> str:
    from tabulate import tabulate

    from lowshot.report.costs import duration

    rows = [
        {
            "job": item.job + " *" * item.needed,
            "kept": item.holds,
            "size": _size(item.bytes),
            "took": duration(item.seconds) if item.seconds else "",
            "made (UTC)": item.date[:16].replace("T", " "),
            "against the run's last start": item.differs,
        }
        for item in items
    ]
    text = tabulate(rows, "keys", maxcolwidths=[None] * 5 + [60], disable_numparse=True)
    needed = "\n\n* The job has yet to finish, and may need this. It is not cleared."
    return text + needed * any(item.needed for item in items)


def kept(
    run: Annotated[Path, typer.Argument(help="A run's folder, such as results/demo.")],
    stage: Annotated[list[str] | None, typer.Option(help="Only this stage; repeatable.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete what is listed.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object an item.")] = False,
) -> None:
    """List the replaced trainings and checkpoints that a run keeps, or clear them."""
    from lowshot.cli.run_plan import planned_run
    from lowshot.pipeline.typos import did_you_mean
    from lowshot.reruns.inventory import kept_items

    with planned_run(run) as (plan, records):
        for name in {*(stage or ())} - {*plan.stages}:
            raise LowshotError(f"there is no stage {name}.{did_you_mean(name, plan.stages)}")
        items = [i for i in kept_items(plan, records) if not stage or i.job.split()[0] in stage]
        spare = [item for item in items if not item.needed]
        total = f"{len(spare):,} item(s) of {_size(sum(item.bytes for item in spare))}"
        if as_json:
            typer.echo(json.dumps([item._asdict() for item in items], indent=1, default=str))
        else:
            typer.echo(_table(items) if items else f"{run} keeps nothing beside its results.")
        if clear and spare and sys.stdin.isatty():
            typer.confirm(f"\nDelete {total} for good?", abort=True, err=True)
        for item in spare if clear else ():
            shutil.rmtree(item.folder)
    if spare and not as_json:
        typer.echo(f"\nDeleted {total}." if clear else f"\n--clear would delete {total}.")
