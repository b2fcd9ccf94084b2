"""What `lowshot judge` reads from a run, and keeps in it."""

from collections.abc import Sequence
from pathlib import Path

from lowshot.core.digests import digest
from lowshot.core.errors import LowshotError
from lowshot.core.files import read_json, write_text
from lowshot.core.runs import JUDGEMENTS, Run
from lowshot.metavl.judging.judgements import JudgedAnswer, JudgementFile, read_judgements, votes_of
from lowshot.metavl.scoring.formats import ScoredPrediction
from lowshot.metavl.scoring.predictions import read_scored


def predictions_of(
    run: Run, models: Sequence[str] = (), datasets: Sequence[str] = (), shots: Sequence[int] = ()
) -> list[list[ScoredPrediction]]:
    """The rows of each (model, dataset, shots) that is asked for; none given asks for all."""
    for model in models:
        run.record("score", model)  # refuses an unknown one, with the nearest name
    files = [run.folder / "score" / name / "scored.jsonl" for name in models or run.having("score")]
    tallied = run.folder / "tally_judgements" / "record.json"
    if not models and tallied.exists():
        # Not the models that the config has since dropped.
        current = {*map(run.path, read_json(tallied)["inputs"]["scored"])}
        files = [file for file in files if file in current]
    scored = read_scored(files)
    if not scored:
        raise LowshotError(f"{run.folder} has no scored predictions. Run the workflow first.")
    for place, option, wanted in ((1, "--dataset", datasets), (2, "--shots", shots)):
        known = sorted({key[place] for key in scored})
        if unknown := [each for each in wanted if each not in known]:
            listed = ", ".join(map(str, known))
            raise LowshotError(f"{option} is {unknown[0]}, and these models have only {listed}.")
        scored = {key: rows for key, rows in scored.items() if key[place] in (wanted or known)}
    return [*scored.values()]


def kept_files(run: Run) -> list[JudgementFile]:
    return [*map(read_judgements, sorted((run.folder / JUDGEMENTS).glob("*.json")))]


def take(run: Run, paths: Sequence[Path]) -> list[JudgementFile]:
    """Keep a copy of every file, or of none if one is unfit. No earlier file is replaced."""
    files = [*map(read_judgements, paths)]
    asked = {JudgedAnswer.of(row)[:3] for rows in predictions_of(run) for row in rows}
    for path, file in zip(paths, files, strict=True):
        if not any(item[:3] in asked for item in votes_of([file])):
            raise LowshotError(f"{path} judges no question of {run.folder}. Is it the right file?")
    for file in files:
        text = file.model_dump_json(indent=1)
        write_text(run.folder / JUDGEMENTS / f"{digest(text)[:16]}.json", text)
    return files
