"""An outlook in words, as `lowshot plan` prints it."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from lowshot.core.files import Json

# The largest unit of which there are at least two.
_UNITS = (
    ("years", 24 * 365),
    ("days", 24),
    ("hours", 1),
    ("minutes", 1 / 60),
    ("seconds", 1 / 3600),
)
_DISK_SHARE = 0.75  # of the free space; what is not counted may take the rest


def rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}" if value < 10**5 else f"{float(f'{value:.2g}'):,.0f}"


def value_range(ends: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(rounded(end) if end >= 0.001 else "<0.001" for end in ends))


def duration(hours: Sequence[float]) -> str:
    unit, size = next((each for each in _UNITS if hours[0] >= 2 * each[1]), _UNITS[-1])
    return f"{value_range([each / size for each in hours])} {unit}"


def gigabytes(count: float) -> str:
    return f"{count / 1e9:,.1f}" if count >= 5e7 else "<0.1"


def hours_title(summary: Json) -> str:
    return "GPU-hours" if summary["gpus"] else "core-hours"


def _table(summary: Json) -> str:
    sizes = {"disk GB": "bytes", "GPU GB": "gpu_bytes", "RAM GB": "ram_bytes"}
    if not summary["gpus"]:
        del sizes["GPU GB"]
    rows = [
        {
            "stage": row["stage"],
            "jobs": row["jobs"],
            "done": row["done"],
            "work left": f"{row['steps']:,} {row['unit']}" if row["steps"] else None,
            **{title: gigabytes(row[key]) if row[key] else None for title, key in sizes.items()},
            hours_title(summary): row["device_hours"] and value_range(row["device_hours"]),
        }
        for row in summary["stages"]
    ]
    return tabulate(rows, headers="keys", disable_numparse=True)


def time_sentence(summary: Json) -> str:
    device = summary["measured_on"] or summary["estimated_for"]
    devices = (
        f"{summary['gpus']} x {device}" if summary["gpus"] else f"{summary['cores']} CPU core(s)"
    )
    if summary["gpus"] == 1:
        return f"{duration(summary['hours'])} on one {device}"
    total = f"{value_range(summary['device_hours'])} {hours_title(summary)}"
    return f"{duration(summary['hours'])} on {devices}, or {total}"


def _time(summary: Json) -> Iterator[str]:
    if summary["measured_on"]:
        yield f"Time, from the rehearsal: about {time_sentence(summary)}."
        yield "  Memory is an estimate here. The rehearsal's own table has what it measured."
    else:
        yield f"Time, ESTIMATED: {time_sentence(summary)}."
        yield "  Hours and memory come from the models' shapes. `snakemake rehearse` measures them."
    if any(row["unit"] == "steps at most" for row in summary["stages"]):
        yield "  The classifiers' range runs from the earliest stop to the last epoch."
    for row in summary["stages"]:
        if (row["gpu_bytes"] or 0) > (summary["card_bytes"] or float("inf")):
            key = f"compute.{row['budget']}.device_batch_size"
            yield f"WARNING: {row['stage']} may not fit this card. Lower {key}."
    if summary.get("cpu_hours"):
        yield f"This machine has no GPU. Its CPU would take {duration(summary['cpu_hours'])}."


def _notes(summary: Json) -> Iterator[str]:
    downloads, stages = summary["downloads"], summary["stages"]
    jobs, done = (sum(row[key] for row in stages) for key in ("jobs", "done"))
    yield f"Jobs: {jobs - done:,} of {jobs:,} are left in results/{summary['run']}."
    if files := downloads["files"]:
        size = gigabytes(sum(row["bytes"] for row in stages if row["stage"] == "download"))
        unknown = downloads["of_unknown_size"]
        more = f", and {unknown} of unknown size" if unknown else ""
        yield f"Datasets to download: {files - unknown} files of {size} GB in all{more}."
    if downloads["models"]:
        yield f"Models to fetch: {', '.join(downloads['models'])}."
    if summary["bytes"]:
        needed, free = (gigabytes(summary[key]) for key in ("bytes", "free_bytes"))
        is_tight = summary["bytes"] > _DISK_SHARE * summary["free_bytes"]
        warning = " WARNING: that may be too little." if is_tight else ""
        yield f"Disk: at least {needed} GB more; {free} GB are free.{warning}"
        yield "  Checkpoints, prepared data, encoders and embedders come on top."
    if summary["hours"]:
        yield from _time(summary)
    if summary["untimed"]:
        yield f"Not in the hours are some or all jobs of: {', '.join(summary['untimed'])}."
    if summary["assumed"]:
        yield f"Taken to be as large as the official data: {', '.join(summary['assumed'])}."
    if summary["unknown"]:
        yield f"Left out, as not yet known: {'; '.join(summary['unknown'])}."
    if summary["assumed"] or summary["unknown"]:
        yield "  Run the target `data` first, and these are counted."


def plan_text(summary: Json) -> str:
    return "\n".join([_table(summary), "", *_notes(summary)])
