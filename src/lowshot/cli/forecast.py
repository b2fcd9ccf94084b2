"""`lowshot forecast`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lowshot.data.tables.numbers import read_counts, read_scores


def _score(option: str, text: str | None) -> float | None:
    return None if text is None else read_scores([(option, text)])[0]


def forecast(
    file: Annotated[Path, typer.Argument(help="A table of training sizes and scores.")],
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N",
            help="A size to forecast; repeatable. Default: 2, 5 and 10 times the pilot.",
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="T", help="A score to reach, such as 0.9 or 90%.")
    ] = None,
    chance: Annotated[
        str | None, typer.Option(metavar="C", help="The score of guessing, such as 0.5.")
    ] = None,
    size_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of sizes, if it is not plain.")
    ] = None,
    score_column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The column of scores; repeatable, for a curve each."),
    ] = None,
    curve_column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column that tells curves apart; repeatable."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .png, .pdf or .svg file to draw.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object a curve.")] = False,
) -> None:
    """Forecast a learning curve from a pilot's scores."""
    from lowshot.cli.forecast_answer import Answer
    from lowshot.data.tables.curves import curves_in, read_score_table
    from lowshot.data.tables.reading import sentences
    from lowshot.data.tables.roles import Named

    sizes = [read_counts([("--at", text)])[0] for text in at or []]
    wanted, guessing = _score("--target", target), _score("--chance", chance)
    named = Named(size_column, score_column or (), curve_column or ())
    curves, reading = curves_in(read_score_table(file, named))
    answers = [Answer(curve, sizes, wanted, guessing) for curve in curves]
    for line in sorted(line for answer in answers for line in answer.diverged):
        reading.leave_out("of a run that diverged", line)
    read = reading.as_json()
    if plot:
        from lowshot.labelling.report.plot import MAX_PANELS, save_forecasts

        save_forecasts(plot, [answer.panel() for answer in answers[:MAX_PANELS]], wanted, guessing)
        if len(answers) > MAX_PANELS:
            typer.echo(f"{plot} shows the first {MAX_PANELS} of {len(answers):,} curves.", err=True)
    if as_json:
        found = [answer.as_json() | {"read": read} for answer in answers]
        typer.echo(json.dumps(found, indent=1, allow_nan=False))
    else:
        parts = [*(answer.as_text() for answer in answers), "\n".join(sentences(read))]
        typer.echo("\n\n".join(parts))
