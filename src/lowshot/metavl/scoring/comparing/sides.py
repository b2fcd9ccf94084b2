"""One side of a comparison: a run, a model of a run, or a file of predictions."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, read_json
from lowshot.core.runs import Run
from lowshot.metavl.data.answers import whole_number
from lowshot.metavl.scoring.output_files import Line, Outputs
from lowshot.metavl.scoring.predictions import scored_rows

_NAME = re.compile(r"(?P<path>.+?)(?::(?P<model>[^:]+?))?(?:@(?P<shots>\d+))?", re.DOTALL)


class Part(NamedTuple):
    """What tells apart the lines of one question. A file may leave any of these empty."""

    model: str
    dataset: str
    condition: str
    shots: str

    def stated(self) -> Json:
        shots = {"shots": int(self.shots)} if self.shots.isdecimal() else {}
        return {what: value for what, value in self._asdict().items() if value} | shots

    def __str__(self) -> str:
        condition = "" if self.condition == "standard" else self.condition
        shots = self.shots and f"{self.shots}-shot"
        return ", ".join(filter(None, [self.model, self.dataset, condition, shots]))


@dataclass
class Side:
    name: str  # as the user gave it
    outputs: Outputs
    parts: dict[Part, list[Line]]
    # Only a run has these: the record of its scoring, the scores of each model's line, and each
    # model's further trainings.
    record: Json | None = None
    saved: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)
    repeats: dict[Part, list[list[Line]]] = field(default_factory=dict)

    def values(self, what: str) -> list[str]:
        """Its models, datasets, conditions or shot counts."""
        found = [*dict.fromkeys(getattr(part, what) for part in self.parts)]
        return found if any(found) else []

    def saved_scores(self, line: Line) -> dict[str, float]:
        return self.saved.get((line.group[0], line.place), {})

    def narrow(self, what: str, wanted: Sequence[str]) -> None:
        known = self.values(what)
        if unknown := [each for each in wanted if each not in known]:
            has = f"It has: {', '.join(known)}." if known else f"It has no column `{what}`."
            raise LowshotError(f"{self.name} has nothing with {what} {unknown[0]}. {has}")
        self.parts = {p: lines for p, lines in self.parts.items() if getattr(p, what) in wanted}


def _parts(lines: Sequence[Line]) -> dict[Part, list[Line]]:
    parts = defaultdict(list)
    for line in lines:
        parts[Part(*(whole_number(each.strip()) for each in line.group))].append(line)
    return dict(parts)


def _trainings(run: Run) -> Mapping[str, list[str]]:
    """Each model's repeats under further seeds, as the run's verdicts take them."""
    record = run.folder / "weigh_claims" / "record.json"
    listed = read_json(record)["settings"].get("trainings", []) if record.exists() else []
    return {model: repeats for model, *repeats in listed}


def _of_run(name: str, run: Run, model: str | None) -> Side:
    stages = {each: stage for stage in ("score_released", "score") for each in run.having(stage)}
    if not stages:
        raise LowshotError(f"{run.folder} has no scored predictions. Run the workflow first.")
    repeats = _trainings(run)
    models = [model] if model else sorted(stages.keys() - {r for v in repeats.values() for r in v})
    side = Side(name, Outputs(run.folder), {})

    def read(model: str) -> dict[Part, list[Line]]:
        stage, lines = stages.get(model, "score"), []
        record = run.record(stage, model)  # refuses an unknown one, with the nearest name
        side.record = side.record or record
        if not (path := run.folder / stage / model / "scored.jsonl").exists():
            raise LowshotError(f"{path} is missing. Copy it here, or run the workflow again.")
        for number, row in enumerate(scored_rows([path]), start=1):
            group = model, row["dataset"], row["condition"], str(row["shots"])
            said = row["prediction"], row["answers"], row["answer"], row["question"], row["image"]
            lines.append(Line(f"line {number} of {model}", row["question_id"], group, *said))
            side.saved[model, lines[-1].place] = row["scores"]
        return _parts(lines)

    for each in models:
        side.parts |= (own := read(each))
        for repeat in repeats.get(each, []):
            for part, lines in read(repeat).items():
                if (first := part._replace(model=each)) in own:
                    side.repeats.setdefault(first, []).append(lines)
    return side


def read_side(name: str, run: Path | None, read_file: Callable[[Path], Outputs]) -> Side:
    """`name` is PATH[:MODEL][@SHOTS] or, with a `run`, MODEL[@SHOTS]."""
    path, model, shots = Path(name), None, None
    if (found := _NAME.fullmatch(name)) and not (path.is_file() if run else path.exists()):
        path, model, shots = Path(found["path"]), found["model"], found["shots"]
        if run and not model and path.name == found["path"] and not path.is_file():
            path, model = run, found["path"]
    if path == run and not path.is_dir():
        raise LowshotError(f"--run is {run}, which is no folder. Give one such as results/demo.")
    if not path.exists():
        raise LowshotError(
            f"{path} is no file or folder. Name a model with its run, as in results/demo:metavl, "
            "or give --run."
        )
    if path.is_dir():
        side = _of_run(name, Run(path), model)
    else:
        outputs = read_file(path)
        side = Side(name, outputs, _parts(outputs.lines))
    for what, wanted in (("model", model), ("shots", shots)):
        if wanted:
            side.narrow(what, [wanted])
    return side
