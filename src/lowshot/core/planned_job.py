"""One job, as the plan describes it before it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lowshot.core.files import Json

Wildcards = Mapping[str, str]


@dataclass(frozen=True)
class PlannedJob:
    """A study gives the first four fields, the plan the next two, and Snakemake the rest.

    A study also gives any `inputs` that a user adds to the run, so that a new one is noticed.
    """

    # All that decides the result, beside the inputs and the code.
    settings: Json = field(default_factory=dict)
    # Paths and the like, which never cause a rerun.
    options: Json = field(default_factory=dict)
    # Which results to make. A change runs the job again but leaves its identity alone.
    choices: Json = field(default_factory=dict)
    # Code and templates that the script uses without importing them by name.
    sources: Sequence[Path] = ()

    stage: str = ""  # empty for a target, and for a rule of an importing workflow
    wildcards: Wildcards = field(default_factory=dict)

    inputs: Sequence[Path] = ()
    outputs: Mapping[str, Path] = field(default_factory=dict)
    runs: bool = True
    forced: bool = False  # by the user, so that no earlier result will do


def job_name(stage: str, wildcards: Wildcards) -> str:
    return " ".join([stage, *wildcards.values()])
