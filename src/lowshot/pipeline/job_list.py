"""A config's jobs and which of them are done, as Snakemake itself sees them."""

import inspect
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.planned_job import PlannedJob
from lowshot.pipeline.plan import Plan


def _listed(plan: Plan, line: str) -> PlannedJob | None:
    """Each job once: by its record, or by the one file of a download, which stands for that."""
    name, *_, verdict = line.split("\t")
    file = Path(name)
    if file.parts[1:3] == ("downloads", "models"):
        stage, names = "fetch_model", file.parts[3:5]
    elif file.parts[1] == "downloads":
        stage, names = "download", file.parts[2:]
    elif file.name == "record.json":
        stage, names = file.parts[2], file.parts[3:-1]
    elif file.parts[2:3] == ("records",):
        stage, names = file.with_suffix("").parts[3], file.with_suffix("").parts[4:]
    else:
        return None
    if stage not in plan.stages:  # an importing workflow's
        return None
    wildcards = dict(
        zip(inspect.signature(plan.stages[stage].plan).parameters, names, strict=False)
    )
    return PlannedJob(
        stage=stage, wildcards=wildcards, outputs={"record": file}, runs=verdict != "no update"
    )


def list_jobs(root: Path, plan: Plan, targets: Sequence[str]) -> list[PlannedJob]:
    """In the working folder, where nothing but Snakemake's own folder is written."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        config.write_text(json.dumps(plan.overrides), encoding="utf-8")
        snakefile = Path("Snakefile") if Path("Snakefile").is_file() else root / "Snakefile"
        command = [sys.executable, "-m", "snakemake", "--summary", "--snakefile", str(snakefile)]
        command += ["--configfile", str(config), "--", *targets]
        found = subprocess.run(command, capture_output=True, text=True)
    if found.returncode:
        _, _, own = found.stderr.partition("lowshot: ")
        raise LowshotError(own.strip() or f"Snakemake cannot plan this run:\n{found.stderr}")
    lines = [line for line in found.stdout.splitlines() if line.startswith("results/")]
    jobs = [job for line in lines if (job := _listed(plan, line))]
    if others := {job.outputs["record"].parts[1] for job in jobs} - {"downloads", plan.config.run}:
        raise LowshotError(
            f"{snakefile} chooses the run {min(others)} by itself. Give its config to --configfile."
        )
    return jobs
