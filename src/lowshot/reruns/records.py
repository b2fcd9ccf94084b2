"""The records of a run's finished jobs, and how they link up."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, read_json
from lowshot.core.planned_job import job_name
from lowshot.core.runs import in_run
from lowshot.reruns import kept
from lowshot.reruns.shelf import record_behind

_FIRST_VERSION = "0.1.0"  # whose records do not name it


@dataclass(frozen=True, eq=False)
class Record:
    path: Path
    stage: str
    wildcards: dict[str, str]
    settings: Json
    choices: Json
    code: str
    # Each file's content id.
    inputs: dict[Path, str]
    outputs: dict[Path, str]
    version: str  # of lowshot

    @classmethod
    def read(cls, path: Path, run: Path) -> "Record":
        content = read_json(path)
        inputs, outputs = (
            {
                in_run(file, run): id_
                for files in content[key].values()
                for file, id_ in files.items()
            }
            for key in ("inputs", "outputs")
        )
        fields = ("stage", "wildcards", "settings", "choices", "code")
        version = content.get("version", _FIRST_VERSION)
        plain = {key: content[key] for key in fields}
        return cls(path, **plain, inputs=inputs, outputs=outputs, version=version)

    @property
    def name(self) -> str:
        return job_name(self.stage, self.wildcards)


def _walk(run: Path) -> tuple[list[Path], list[Path]]:
    """The records, and the hidden folders beside them."""
    files, hidden = [*run.glob("records/[!.]*.json"), *run.glob("records/[!.]*/[!.]*.json")], []
    for parent, folders, names in os.walk(run, followlinks=True):
        hidden += [Path(parent, name) for name in folders if name.startswith(".")]
        folders[:] = [name for name in folders if not name.startswith(".")]
        if "record.json" in names:
            files.append(Path(parent, "record.json"))
    return sorted(files), sorted(hidden)


class Records:
    def __init__(self, run: Path) -> None:
        """`run` is results/<run>, from the working folder."""
        self.by_path: dict[Path, Record] = {}
        self.damaged: list[Path] = []
        files, hidden = _walk(run)
        self.kept_folders = [folder for folder in hidden if folder.name == kept.FOLDER]
        # The records that Snakemake deleted for a job which then did not finish.
        self.displaced = [p for p in map(record_behind, hidden) if p and not p.exists()]
        for path in files:
            try:
                self.by_path[path] = Record.read(path, run)
            except (LowshotError, OSError, KeyError, ValueError, AttributeError, TypeError):
                self.damaged.append(path)
        self.maker = {file: record for record in self for file in record.outputs}

    def __iter__(self) -> Iterator[Record]:
        return iter(self.by_path.values())

    def makers(self, files: Iterable[Path]) -> list[Record]:
        return [*dict.fromkeys(self.maker[file] for file in files if file in self.maker)]

    def with_sources(self, records: Iterable[Record]) -> list[Record]:
        """These and all that they were made from, each after its own sources."""
        found: dict[Record, None] = {}

        def visit(record: Record) -> None:
            if record not in found:
                for source in self.makers(record.inputs):
                    visit(source)
                found[record] = None

        for record in records:
            visit(record)
        return [*found]

    def replaced_input(self, record: Record) -> Path | None:
        """An input that has been made again since, with other content."""
        for file, id_ in record.inputs.items():
            if file in self.maker and self.maker[file].outputs[file] != id_:
                return file
        return None
