"""The records of a run's finished jobs, and how they link up."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, read_json
from lowshot.core.runs import in_run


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
        return cls(path, **{key: content[key] for key in fields}, inputs=inputs, outputs=outputs)


def job_name(stage: str, wildcards: dict[str, str]) -> str:
    return " ".join([stage, *wildcards.values()])


def _record_files(run: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(run, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if "record.json" in names:
            yield Path(parent, "record.json")
    yield from run.glob("records/[!.]*.json")
    yield from run.glob("records/[!.]*/[!.]*.json")


class Records:
    def __init__(self, run: Path) -> None:
        """`run` is results/<run>, from the working folder."""
        self.by_path: dict[Path, Record] = {}
        self.damaged: list[Path] = []
        for path in sorted(_record_files(run)):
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
