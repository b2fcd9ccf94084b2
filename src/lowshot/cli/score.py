"""`lowshot score`."""

import json
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer


class Metric(StrEnum):
    authors = "authors"
    exact = "exact"
    matched = "matched"
    vqa = "vqa"


# The options that `lowshot compare` shares.
ChosenMetric = Annotated[
    Metric | None, typer.Option(help="Default: vqa with ten answers a question, else exact.")
]
Annotations = Annotated[
    Path | None, typer.Option(help="The answers by question id, for a file that has none.")
]
AsGiven = Annotated[
    bool, typer.Option("--as-given", help="Do not cut and normalise the text as a run does.")
]
Candidates = Annotated[
    Path | None, typer.Option(help="The answers that an output may be matched to.")
]
Embedder = Annotated[
    str, typer.Option(help="A sentence-transformers name or folder, for matching.")
]
AUTHORS_EMBEDDER = "sentence-transformers/paraphrase-MiniLM-L6-v2"


def score(
    file: Annotated[
        Path,
        typer.Argument(
            help="A table with `prediction` and `answers`, VQA's result file, or VLMEvalKit's or "
            "lmms-eval's."
        ),
    ],
    metric: ChosenMetric = None,
    annotations: Annotations = None,
    as_given: AsGiven = False,
    prediction_column: Annotated[str | None, typer.Option(help="The outputs' column.")] = None,
    answers_column: Annotated[str | None, typer.Option(help="The answers' column.")] = None,
    candidates: Candidates = None,
    embedder: Embedder = AUTHORS_EMBEDDER,
    as_json: Annotated[bool, typer.Option("--json", help="Print every line's score.")] = False,
) -> None:
    """Score saved predictions."""
    from lowshot.metavl.scoring import score_file
    from lowshot.metavl.scoring.output_files import read_outputs

    outputs = read_outputs(file, annotations, prediction_column, answers_column)
    known = score_file.read_candidates(candidates) if candidates else None
    rule = metric or score_file.official_metric(outputs)
    match = score_file.LazyMatcher(known, embedder)
    scores = score_file.score_lines(outputs, rule, match, as_given)
    parts = outputs.by_run(scores)
    if as_json:
        answer = {"metric": rule, "as_given": as_given, "accuracy": fmean(scores), "scores": scores}
        runs = {name: fmean(part) for name, part in parts.items()}
        read = {"runs": runs, "columns": outputs.columns, "notes": outputs.notes}
        typer.echo(json.dumps(answer | read))
        return
    typer.echo(f"{rule}: {100 * fmean(scores):.2f}% on {len(scores):,} predictions")
    for name, part in parts.items():
        typer.echo(f"  {name}: {100 * fmean(part):.2f}% on {len(part):,}")
    for line in outputs.summary():
        typer.echo(line)
