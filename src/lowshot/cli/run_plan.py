"""The plan of a run that has been started, for the commands that check one."""

from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path

import yaml

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.pipeline.as_typed import require_as_typed
from lowshot.pipeline.config import merged
from lowshot.pipeline.plan import Plan
from lowshot.pipeline.root import workflow_root
from lowshot.reruns.planned import FILE, read_planned
from lowshot.reruns.records import Records


def read_configs(files: Sequence[Path], pairs: Sequence[str] = ()) -> Json:
    """Merged in order, as by Snakemake's --configfile and --config."""
    config: Json = {}
    for file in files:
        try:
            content = yaml.safe_load(file.read_bytes()) or {}
        except (OSError, yaml.YAMLError) as error:
            raise LowshotError(f"{file} cannot be read as a config: {error}") from error
        if not isinstance(content, dict):
            raise LowshotError(f"{file} is not a config: it has no keys.")
        config = merged(config, content)
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise LowshotError(f"--config takes KEY=VALUE, such as run=mine, and not {pair!r}.")
        try:
            value = yaml.safe_load(text) if text.startswith(("{", "[")) else text
        except yaml.YAMLError as error:
            raise LowshotError(f"--config {key} is not valid YAML: {error}") from error
        config = merged(config, {key: value})
    require_as_typed(config, workflow_root(Path.cwd()), files, pairs)
    return config


@contextmanager
def planned_run(folder: Path, config_files: Sequence[Path] = ()) -> Iterator[tuple[Plan, Records]]:
    """In the run's working folder, from which the paths in its config and records start."""
    folder = folder.absolute()
    if folder.parent.name != "results" or not folder.is_dir():
        raise LowshotError(f"{folder} is not a run's folder, such as results/demo.")
    config = read_planned(folder)["config"]
    if config is None and not config_files:
        raise LowshotError(f"{folder} has no {FILE}. Give the run's config with --configfile.")
    config = merged(config or {}, read_configs(config_files)) | {"run": folder.name}
    with chdir(folder.parent.parent):
        plan = Plan(config, workflow_root(Path.cwd()))
        yield plan, Records(plan.run)
