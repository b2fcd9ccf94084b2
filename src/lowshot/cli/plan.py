"""`lowshot plan`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from lowshot.core.errors import LowshotError

_LIST_FLAGS = ("--configfile", "--config")


class WithSnakemakeFlags(TyperCommand):
    """Each list flag takes all the values up to the next flag, as in Snakemake."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names = [word.partition("=")[0] for word in args]
        if repeated := next((flag for flag in _LIST_FLAGS if names.count(flag) > 1), None):
            raise LowshotError(
                f"give all values after one {repeated}. Snakemake would keep only its last use."
            )
        spread: list[str] = []
        flag = None
        for word in args:
            if word.startswith("-"):
                flag = word if word in _LIST_FLAGS else None
            elif flag and spread[-1] != flag:
                spread.append(flag)
            spread.append(word)
        return super().parse_args(ctx, spread)


def _cores(text: str) -> int:
    if text == "all":
        return len(os.sched_getaffinity(0))
    if not text.isdecimal() or int(text) < 1:
        raise LowshotError(f"--cores takes a number from 1 up, or all, and not {text!r}.")
    return int(text)


def plan(
    targets: Annotated[
        list[str] | None, typer.Argument(help="As for snakemake; all by default.")
    ] = None,
    configfile: Annotated[
        list[Path] | None, typer.Option(help="One or more, as for snakemake.")
    ] = None,
    config: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="One or more.")
    ] = None,
    gpus: Annotated[int | None, typer.Option(min=0, help="By default, this machine's.")] = None,
    cores: Annotated[str, typer.Option(metavar="N", help="Or all, for this machine's.")] = "all",
    measure: Annotated[bool, typer.Option(help="Time each kind of job, to estimate hours.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say what a config would download, run and cost, before anything starts."""
    from lowshot.cli.run_plan import read_configs
    from lowshot.pipeline.job_list import list_jobs
    from lowshot.pipeline.plan import Plan
    from lowshot.pipeline.root import workflow_root
    from lowshot.runner.gpus import pool

    root, core_count = workflow_root(Path.cwd()), _cores(cores)
    planned = Plan(read_configs(configfile or [], config or []), root)
    jobs = list_jobs(root, planned, targets or ["all"])
    # After the config's checks, since torch takes seconds.
    from lowshot.cli.plan_answer import plan_text
    from lowshot.pipeline.outlook import Outlook

    gpus = sum(gpu.is_real for gpu in pool()) if gpus is None else gpus
    typer.echo("Sizing and timing the long jobs..." if measure else "Sizing the jobs...", err=True)
    summary = Outlook(planned, jobs, gpus, core_count).summary(measure)
    typer.echo(json.dumps(summary, indent=1) if as_json else plan_text(summary))
