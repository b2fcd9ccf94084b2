"""The table with which a rehearsal ends."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tabulate import tabulate

from lowshot.core.files import Json, write_json, write_text
from lowshot.core.planned_job import PlannedJob, job_name
from lowshot.pipeline.costs import Rehearsed
from lowshot.pipeline.outlook import Outlook
from lowshot.pipeline.outlook_text import (
    gigabytes,
    hours_title,
    rounded,
    time_sentence,
    value_range,
)
from lowshot.pipeline.plan import Plan

_TIGHT = 0.9  # of a request or a card
_ANSWERS = 8


def _row(plan: Plan, each: Rehearsed, requested_mb: int, jobs: Sequence[PlannedJob]) -> Json:
    """It stands for the run's jobs that are likest to it."""
    costs, record = plan.costs, each.record
    alike = [job for job in jobs if costs.likest(job.stage, job.wildcards) is each]
    timings = [t for job in alike if (t := costs.measured(job.stage, job.wildcards))]
    attempts = record["attempts"]
    return {
        "job": job_name(each.stage, each.wildcards),
        "device": record["device"],
        "peak_gpu_mb": max(attempt.get("peak_gpu_mb", 0) for attempt in attempts) or None,
        "gpu_mb": record.get("gpu_mb"),
        "peak_memory_mb": max(attempt.get("peak_ram_mb", 0) for attempt in attempts),
        "requested_mb": requested_mb,
        "seconds_a_step": record["step_seconds"] / record["steps"],
        "resumed": len(attempts) > 1,
        "gradient_error": attempts[0].get("gradient_error"),
        "jobs": len(alike),
        "longest_hours": max((t.seconds[1] for t in timings), default=0) / 3600,
        "device_hours": [sum(t.seconds[e] * t.devices for t in timings) / 3600 for e in (0, 1)],
        "warnings": sorted({each for attempt in attempts for each in attempt.get("warnings", [])}),
    }


def _warnings(plan: Plan, each: Rehearsed, row: Json) -> Iterator[str]:
    key = f"compute.{plan.stages[each.stage].budget}"
    if row["peak_memory_mb"] > _TIGHT * row["requested_mb"]:
        yield f"Its RAM is near or above its request. Raise {key}.mem_mb."
    if row["gpu_mb"] and row["peak_gpu_mb"] > _TIGHT * row["gpu_mb"]:
        yield f"It nearly fills the card. Lower {key}.device_batch_size."


def _against(peak_mb: int | None, limit_mb: int) -> str | None:
    return f"{gigabytes(peak_mb * 1e6)} of {gigabytes(limit_mb * 1e6)}" if peak_mb else None


def _text(found: Json) -> str:
    whole = found["whole_run"]
    table = [
        {
            "rehearsed job": row["job"],
            **({"GPU GB": _against(row["peak_gpu_mb"], row["gpu_mb"])} if whole["gpus"] else {}),
            "RAM GB": _against(row["peak_memory_mb"], row["requested_mb"]),
            "s a step": rounded(row["seconds_a_step"]),
            "resumed": "yes" if row["resumed"] else None,
            "jobs like it": row["jobs"],
            "longest, h": value_range([row["longest_hours"]]),
            hours_title(whole): value_range(row["device_hours"]),
        }
        for row in found["jobs"]
    ]
    lines = [tabulate(table, headers="keys", disable_numparse=True), ""]
    if missing := found["not_rehearsed"]:
        lines.append(
            f"NOT REHEARSED, so they and jobs like them are not in the hours: {', '.join(missing)}."
        )
    lines.append(f"The whole run would take about {time_sentence(whole)}.")
    lines.append("  That leaves out downloading, preparing, scoring and waiting in a queue.")
    lines += [f"WARNING: {row['job']}: {each}" for row in found["jobs"] for each in row["warnings"]]
    if found["answers"]:
        lines += ["", "Answers after these few steps, which show only that the models answer:"]
        lines += [f"  {each}" for each in found["answers"]]
    return "\n".join(lines)


def write_table(
    plan: Plan,
    real_jobs: Sequence[PlannedJob],
    requests: Mapping[str, int],
    gpus: int,
    cores: int,
) -> str | None:
    """`requests` has the MB that each finished job asked for, by its name. `gpus` and `cores`
    are what the run would have. Gives the text, unless no job was timed."""
    costs = plan.costs
    # A job that could not start still has the last rehearsal's record.
    costs.rehearsed = [e for e in costs.rehearsed if job_name(e.stage, e.wildcards) in requests]
    if not costs.rehearsed:
        return None
    devices = cores if costs.rehearsed[0].is_on_cpu else max(gpus, 1)
    jobs, rows = [replace(job, runs=True) for job in real_jobs], []
    for each in costs.rehearsed:
        row = _row(plan, each, requests[job_name(each.stage, each.wildcards)], jobs)
        rows.append(row | {"warnings": [*row["warnings"], *_warnings(plan, each, row)]})
    samples = (line for paper in plan.papers for line in paper.sample_answers(costs.rehearsed))
    found = {
        "jobs": rows,
        "not_rehearsed": [
            job_name(*job) for job in plan.rehearsed_jobs() if not costs.likest(*job)
        ],
        "whole_run": Outlook(plan, jobs, None, devices).summary(),
        "answers": [*islice(samples, _ANSWERS)],
    }
    text, file = _text(found), Path(plan.run, "rehearsal.txt")
    write_json(file.with_suffix(".json"), found)
    write_text(file, text + "\n")
    return f"{text}\n\nThis is in {file}. The run's own results are untouched."
