"""`lowshot verify`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

_LISTED = 20


def verify(
    run: Annotated[Path, typer.Argument(help="A run's folder, such as results/demo.")],
    configfile: Annotated[
        list[Path] | None,
        typer.Option(help="Merged over the config of the run's last start; repeatable."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every finding.")] = False,
) -> None:
    """Check every result against its recorded settings, code and inputs."""
    from lowshot.cli.run_plan import planned_run
    from lowshot.reruns.verify import FAULTS
    from lowshot.reruns.verify import verify as check

    with planned_run(run, configfile or []) as (plan, records):
        findings, accepted = check(plan, records), plan.accepted.changes
    if as_json:
        found = [finding._asdict() for finding in findings]
        summary = {"jobs": len(records.by_path), "findings": found, "accepted": accepted}
        typer.echo(json.dumps(summary, indent=1))
    else:
        counts: Counter[str] = Counter()
        for status, job, detail in sorted(findings, key=lambda finding: finding.status):
            counts[status] += 1
            if counts[status] <= _LISTED:
                typer.echo(f"{status:<9} {job}: {detail}")
        for change in accepted:
            typer.echo("accepted  {stage}, on {date}: {reason}".format(**change))
        totals = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        more = " `--json` lists all." if max(counts.values(), default=0) > _LISTED else ""
        typer.echo(f"{len(records.by_path):,} jobs checked: {totals or 'all are current'}.{more}")
    if any(finding.status in FAULTS for finding in findings):
        raise typer.Exit(1)
