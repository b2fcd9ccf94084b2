"""The forecast for a user's own labels, as a table that leads with the answer."""

from lowshot.labelling.advice.decision import Decision
from lowshot.report.table import Cell, Column, Row, Table, percent

_NOTE = "Low and High are the range of the runs where measured, and a 90% interval where forecast."


def outlook_table(label: str, decision: Decision, notes: list[str], run_note: str) -> Table:
    answer = decision.choice
    curve, pilot = answer.curve, answer.fitted.pilot
    columns = [
        Column("score", f"{answer.scale.heading} (%)"),
        Column("low", "Low"),
        Column("high", "High"),
    ]
    if answer.target:
        columns.append(Column("probability", f"Reaches {answer.target.shown} (% likely)"))
    rows = []
    for size, mean in zip(map(round, pilot.sizes), pilot.scores, strict=True):
        scores = [y for n, y in zip(curve.sizes, curve.scores, strict=True) if n == size]
        cells = [*map(percent, (mean, min(scores), max(scores))), Cell("")]
        rows.append(Row(f"measured/{size}", ("measured", str(size)), cells[: len(columns)]))
    for each in map(answer.at, sorted({answer.now, *answer.sizes})):
        cells = [percent(each[column.key]) for column in columns]
        rows.append(Row(f"forecast/{each['size']}", ("forecast", str(each["size"])), cells))
    said = [answer.on_present(), *decision.recommendation, *answer.findings(), *answer.warnings]
    notes = [_NOTE, *answer.on_record(), *notes]
    return Table(f"{label}: {' '.join(said)}", ("Kind", "Labels"), columns, rows, run_note, notes)
