"""One job as its script sees it, and the record that it leaves."""

import json
import logging
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from lowshot.core.digests import content_id, digest
from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, write_json
from lowshot.core.provenance import software
from lowshot.core.settings import Execution


@dataclass
class Job:
    """`settings`, `code` and the content of `inputs` decide the result; the rest does not."""

    stage: str
    settings: Json
    code: str
    inputs: dict[str, list[Path]]
    outputs: dict[str, Path]
    execution: Execution = field(default_factory=Execution)
    options: Json = field(default_factory=dict)
    device: str = "cpu"

    @classmethod
    def from_arguments(cls, wiring_json: str, code: str, settings_json: str) -> "Job":
        wiring = json.loads(wiring_json)
        return cls(
            stage=wiring["stage"],
            settings=json.loads(settings_json),
            code=code,
            inputs={name: [*map(Path, paths)] for name, paths in wiring["inputs"].items()},
            outputs={name: Path(path) for name, path in wiring["outputs"].items()},
            execution=Execution.model_validate(wiring["execution"]),
            options=wiring["options"],
        )

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return path

    def optional_input(self, name: str) -> Path | None:
        return self.input(name) if self.inputs.get(name) else None

    def folder(self, name: str) -> Path:
        """Where a dataset lies on this machine."""
        return Path(self.options[name])

    @cached_property
    def input_ids(self) -> dict[str, list[str]]:
        return {name: [*map(content_id, paths)] for name, paths in self.inputs.items()}

    @property
    def identity(self) -> str:
        return digest([self.stage, self.settings, self.code, self.input_ids])

    @property
    def checkpoint(self) -> Path:
        # Not a declared output: Snakemake deletes those when a job fails or starts again.
        return self.outputs["record"].with_name("checkpoint.pt")


def _seed(settings: Json) -> int | None:
    sections = [settings, *(value for value in settings.values() if isinstance(value, dict))]
    return next((section["seed"] for section in sections if "seed" in section), None)


def _write_record(job: Job, seconds: float) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    results = {name: path for name, path in job.outputs.items() if name != "record"}
    record = {
        "stage": job.stage,
        "identity": job.identity,
        "settings": job.settings,
        "code": job.code,
        "inputs": {
            name: dict(zip(map(str, paths), job.input_ids[name], strict=True))
            for name, paths in job.inputs.items()
        },
        "outputs": {name: {str(path): content_id(path)} for name, path in results.items()},
        "options": job.options,
        "seed": _seed(job.settings),
        "device": job.device,
        **software(),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(seconds, 1),
        "peak_memory_mb": peak // (2**20 if sys.platform == "darwin" else 2**10),
    }
    write_json(job.outputs["record"], record)


def run(stage: Callable[[Job], None]) -> None:
    """Run a stage on the job that the command line describes, then record it."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("lowshot").setLevel(logging.INFO)
    job = Job.from_arguments(*sys.argv[1:])
    started = time.monotonic()
    try:
        stage(job)
    except LowshotError as error:
        sys.exit(f"{job.stage}: {error}")
    if "record" in job.outputs:
        _write_record(job, time.monotonic() - started)
        job.checkpoint.unlink(missing_ok=True)
