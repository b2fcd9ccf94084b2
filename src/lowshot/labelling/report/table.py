"""The forecast for a user's own labels, as a table that leads with the answer."""

from collections.abc import Iterator
from itertools import groupby
from statistics import fmean

from lowshot.core.files import Json
from lowshot.data.tables.reading import sentences
from lowshot.report.table import Cell, Column, Row, Table, percent

METRICS = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
_CLASSIFIERS = {
    "embeddings": "a linear model on embeddings by {model}",
    "encoder": "{model}, fine-tuned",
    "paper": "the paper's Transformer, trained from scratch",
}
_LEFT_OUT = {
    "unlabelled": "with no label",
    "empty": "with no text",
    "repeated": "that repeat a text",
}
_FEW_TEST_ROWS = 5


def run_note(outlook: Json) -> str:
    classifier = _CLASSIFIERS[outlook["classifier"]].format(model=outlook["model"])
    return f"Run: {outlook['run']}. Classifier: {classifier}."


def answer(outlook: Json) -> str:
    metric, at_hand = outlook["metric"], outlook["measured"][-1]["size"]
    now = fmean(run[metric] for run in outlook["measured"] if run["size"] == at_hand)
    gain = outlook["gain"]
    said = [
        f"{METRICS[metric]} is {now:.1%} with {at_hand:,} labels to train on.",
        f"The next {gain['labels']:,} should add {100 * gain['score']:.1f} points.",
    ]
    return " ".join(filter(None, [*said, outlook["on_target"], *outlook["warnings"]]))


def _notes(outlook: Json) -> Iterator[str]:
    data = outlook["data"]
    classes = data["classes"]
    yield (
        "Low and High are the range of the seeds where measured, and a 90% interval where "
        f"forecast. Scores are on {sum(each['test'] for each in classes):,} test rows, which are "
        f"set aside and not counted as labels. Guessing scores {outlook['chance']:.1%}."
    )
    if backtest := outlook["backtest"]:
        yield (
            f"Backtest: from {backtest['fitted_up_to']:,.0f} labels, the forecast missed the "
            f"larger measured sizes by {100 * backtest['error']:.1f} points, and repeating the "
            f"last score by {100 * backtest['last_value_error']:.1f}."
        )
    if "read" in data:  # a summary of the first release has none
        yield from sentences(data["read"])
    if counts := [f"{data[key]:,} {words}" for key, words in _LEFT_OUT.items() if data[key]]:
        yield f"Rows left out, of {data['rows']:,}: {', '.join(counts)}."
    if near := data.get("near_duplicates"):
        yield f"{near:,} texts nearly repeat another. Such texts are on one side of the test split."
    if data["conflicting"]:
        yield f"Repeated texts whose labels disagree: {data['conflicting']:,}. The commonest wins."
    if short := [run["size"] for run in outlook["measured"] if run["classes_seen"] < len(classes)]:
        yield f"Some subsets of up to {max(short):,} labels lack one or more of the classes."
    if rare := [each["label"][:30] for each in classes if each["test"] < _FEW_TEST_ROWS]:
        listed = ", ".join(rare[:10]) + (f" and {len(rare) - 10} more" if rare[10:] else "")
        yield f"Classes with under {_FEW_TEST_ROWS} test rows, too few to judge: {listed}."


def outlook_table(outlook: Json) -> Table:
    metric, target = outlook["metric"], outlook["target"]
    columns = [
        Column("score", f"{METRICS[metric]} (%)"),
        Column("low", "Low"),
        Column("high", "High"),
    ]
    if target:
        columns.append(Column("probability", f"Reaches {100 * target['score']:g}% (% likely)"))
    rows = []
    for size, runs in groupby(outlook["measured"], lambda run: run["size"]):
        scores = [run[metric] for run in runs]
        cells = [*map(percent, (fmean(scores), min(scores), max(scores))), Cell("")]
        rows.append(Row(f"measured/{size}", ("measured", str(size)), cells[: len(columns)]))
    for each in outlook["forecasts"]:
        cells = [percent(each[column.key]) for column in columns]
        rows.append(Row(f"forecast/{each['size']}", ("forecast", str(each["size"])), cells))
    caption = f"{outlook['label']}: {answer(outlook)}"
    return Table(caption, ("Kind", "Labels"), columns, rows, run_note(outlook), [*_notes(outlook)])
