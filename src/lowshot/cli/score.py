"""`lowshot score`."""

import json
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer


class Metric(StrEnum):
    authors = "authors"
    matched = "matched"
    vqa = "vqa"


def score(
    file: Annotated[
        Path, typer.Argument(help="A line for each question, with `prediction` and `answers`.")
    ],
    metric: Annotated[Metric, typer.Option(help="The rule, applied to the text as given.")],
    candidates: Annotated[
        Path | None, typer.Option(help="The answers that an output may be matched to.")
    ] = None,
    embedder: Annotated[
        str, typer.Option(help="A sentence-transformers name or folder, for matching.")
    ] = "sentence-transformers/paraphrase-MiniLM-L6-v2",
    as_json: Annotated[bool, typer.Option("--json", help="Print every line's score.")] = False,
) -> None:
    """Score saved predictions."""
    from lowshot.metavl.scoring.score_file import (
        LazyMatcher,
        read_candidates,
        read_lines,
        score_lines,
    )

    lines = read_lines(file)
    match = LazyMatcher(read_candidates(candidates) if candidates else None, embedder)
    scores = score_lines(file, lines, metric, match)
    if as_json:
        typer.echo(json.dumps({"metric": metric, "accuracy": fmean(scores), "scores": scores}))
        return
    typer.echo(f"{metric}: {100 * fmean(scores):.2f}% on {len(scores):,} predictions")
    counts = [*dict.fromkeys(line.shots for line in lines if line.shots.isdigit())]
    for count in counts if len(counts) > 1 else []:
        part = [each for each, line in zip(scores, lines, strict=True) if line.shots == count]
        typer.echo(f"  {count}-shot: {100 * fmean(part):.2f}% on {len(part):,}")
