"""`python -m lowshot.runner WIRING CODE SETTINGS` runs one job, as its rule describes it."""

import json
import sys
from pathlib import Path

from lowshot.core.job import Job
from lowshot.core.settings import Execution
from lowshot.runner.execute import execute


def job_from(wiring_json: str, code: str, settings_json: str) -> Job:
    wiring = json.loads(wiring_json)
    script, run = Path(wiring["script"]), Path(wiring["run"])
    return Job(
        stage=script.stem,
        settings=json.loads(settings_json),
        code=code,
        inputs={name: [*map(Path, paths)] for name, paths in wiring["inputs"].items()},
        outputs={name: Path(path) for name, path in wiring["outputs"].items()},
        execution=Execution.model_validate(wiring["execution"]),
        options=wiring["options"],
        choices=wiring["choices"],
        wildcards=wiring["wildcards"],
        run=run,
        sources=[script, *map(Path, wiring["sources"])],
        protected=wiring["protected"],
        metrics_folder=run.joinpath("tensorboard", script.stem, *wiring["wildcards"].values()),
    )


if __name__ == "__main__":
    execute(job_from(*sys.argv[1:]))
