"""MetaVL's Tables 1-3."""

from collections.abc import Sequence

from lowshot.report.metavl_results import SCORER_LABELS, MetaVLResults
from lowshot.report.presentation import NOT_JUDGED, NOT_RUN, label_of
from lowshot.report.table import Cell, Column, Row, Table


def _accuracy(results: MetaVLResults, model: str, dataset: str, shots: int, scorer: str) -> Cell:
    entry = results.score(model, dataset, shots, scorer)
    if entry is None:
        return Cell(NOT_RUN)
    percent, low, high = (100 * entry[name] for name in ("accuracy", "low", "high"))
    return Cell(f"{percent:.2f}", percent, low, high)


def _rows(results: MetaVLResults, runs: Sequence[tuple[str, int]]) -> list[Row]:
    """A row for each scorer and dataset, with a cell for each (model, shots) of `runs`."""
    leading, datasets = results.presentation.scorer, results.presentation.datasets
    rows = [
        Row(
            f"{scorer}/{dataset.key}",
            (f"Automatic: {SCORER_LABELS[scorer]}", dataset.label),
            [_accuracy(results, model, dataset.key, shots, scorer) for model, shots in runs],
        )
        for scorer in sorted(SCORER_LABELS, key=lambda name: name != leading)
        for dataset in datasets
    ]
    unjudged = [Cell(NOT_JUDGED)] * len(runs)
    return rows + [Row(f"human/{d.key}", ("Human", d.label), unjudged) for d in datasets]


def _table(results: MetaVLResults, caption: str, columns: list[Column], rows: list[Row]) -> Table:
    datasets = results.presentation.datasets
    counts = ", ".join(f"{each.label} {results.questions[each.key]:,}" for each in datasets)
    exact = ", ".join(each.label for each in datasets if each.key in results.without_ten_answers)
    notes = [
        f"Questions: {counts}.",
        "The authors' rule is the one behind the published numbers.",
        "The official metric is ten-answer VQA accuracy"
        + (f", but an exact match for {exact}." if exact else "."),
    ]
    if "okvqa" in results.questions:
        notes.append("It runs low on OK-VQA, whose references are stemmed and the outputs not.")
    return Table(caption, ("Evaluation", "Dataset"), columns, rows, results.run_note, notes)


def _model_columns(results: MetaVLResults, models: Sequence[str]) -> tuple[list[Column], list[Row]]:
    presentation = results.presentation
    columns = [Column(model, label_of(presentation.models, model)) for model in models]
    return columns, _rows(results, [(model, presentation.headline_shots) for model in models])


def _size(results: MetaVLResults, model: str) -> Cell:
    if model not in results.alignments:
        return Cell(NOT_RUN)
    millions = results.alignments[model]["language_model_parameters"] / 1e6
    return Cell(f"{millions:.0f}" if millions >= 10 else f"{millions:.2g}", millions)


def table1(results: MetaVLResults) -> Table:
    models = ["frozen_a", "frozen_b", "metavl"]
    columns, rows = _model_columns(results, models)
    sizes = Row("size", ("LM size", "millions"), [_size(results, model) for model in models])
    shots = results.presentation.headline_shots
    caption = f"MetaVL and the two Frozen baselines: {shots}-shot accuracy, in percent."
    return _table(results, caption, columns, [sizes, *rows])


def table2(results: MetaVLResults) -> Table:
    runs = [
        (model, shots) for model in results.swept_models() for shots in results.shots(model.key)
    ]
    columns = [Column(f"{m.key}/{shots}", f"{shots}-shot", m.label) for m, shots in runs]
    rows = _rows(results, [(model.key, shots) for model, shots in runs])
    return _table(results, "Accuracy by the number of shots, in percent.", columns, rows)


def table3(results: MetaVLResults) -> Table:
    shots = results.presentation.headline_shots
    caption = f"MetaVL aligned on all and on half of the images: {shots}-shot accuracy, in percent."
    return _table(results, caption, *_model_columns(results, ["metavl", "metavl_half"]))


TABLES = {table.__name__: table for table in (table1, table2, table3)}
