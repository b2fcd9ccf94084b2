"""Refusing a target that names what the config does not have, with the nearest right name."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import cast, get_args

from lowshot.core.errors import LowshotError
from lowshot.core.planned_job import Wildcards
from lowshot.data.generated.generate_data import WRITERS
from lowshot.pipeline.plan import Plan
from lowshot.pipeline.settings import DOWNLOADS
from lowshot.pipeline.typos import did_you_mean
from lowshot.report.exhibit import SUFFIXES, Kind


def _names(
    plan: Plan, stage: str, wildcards: Wildcards
) -> Iterator[tuple[str, str, Collection[str]]]:
    """For each name among the wildcards: what it names, the name, and the right ones."""
    known: Mapping[str, Collection[str]] = {
        "folder": WRITERS if stage == "generate_data" else plan.config.sources
    }
    if stage in plan.study_of:
        known = plan.study_of[stage].known_names(stage)
    for key, name in wildcards.items():
        if key in known:
            yield key.replace("_", " "), name, known[key]
    if stage in get_args(Kind):
        stems = plan.chapters[wildcards["paper"]].stems(cast(Kind, stage))
        yield stage, "{paper}_{name}".format(**wildcards), stems
    if stage == "fetch_model":
        listed = ["/".join(each) for each in plan.all_pretrained()]
        yield "pretrained model", "{kind}/{name}".format(**wildcards), listed


def check_target(plan: Plan, target: str, stage: str, wildcards: Wildcards) -> None:
    """For a file that fits the output pattern of a stage."""
    for kind, name, known in _names(plan, stage, wildcards):
        if name not in known:
            hint = did_you_mean(name, known) or f" It has: {', '.join(known) or 'none'}."
            raise LowshotError(f"{target}: the config has no {kind} {name!r} for {stage}.{hint}")
    plan.job(stage, wildcards)  # refuses missing data


def refuse_unknown(
    plan: Plan, target: str, rules: Collection[str], patterns: Collection[str]
) -> None:
    """For a target that is no rule and that no rule makes."""
    parts, run = Path(target).parts, plan.config.run
    if len(parts) > 2 and parts[0] == "results" and parts[1] not in (run, DOWNLOADS):
        raise LowshotError(
            f"{target} is in the run {parts[1]!r}, and the config's `run` is {run!r}. Ask for a "
            f"file in {plan.run}, or give the other run's config with --configfile."
        )
    files = [
        f"{plan.run}/{kind}s/{stem}.{suffix}"
        for chapter in plan.chapters.values()
        for kind, suffixes in SUFFIXES.items()
        for stem in chapter.stems(kind)
        for suffix in suffixes
    ]
    hint = did_you_mean(target, [*files, *patterns] if len(parts) > 1 else rules)
    hint = hint or " `snakemake --list-target-rules` lists the named targets."
    raise LowshotError(f"{target} is not a target, and no rule makes such a file.{hint}")
