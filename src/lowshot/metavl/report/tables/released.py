"""Released models beside the floor and the run's own model."""

from lowshot.metavl.report.results import MetaVLResults, score_cell, score_in
from lowshot.metavl.report.tables.details import answered_by, scorer_columns
from lowshot.report.estimates import INTERVALS_NOTE
from lowshot.report.exhibit import report_table
from lowshot.report.results import label_of
from lowshot.report.table import Row, Table


@report_table("An outside yardstick", inputs=["released"], when="released")
def released(results: MetaVLResults) -> Table:
    presentation, rows = results.presentation, []
    columns = scorer_columns(results)
    featured = label_of(presentation.models, presentation.featured_model)
    for model, file in zip(presentation.released, results.files["released"], strict=True):
        for dataset, floors in file["floors"].items():
            entries = {
                (label, run["shots"]): [score_in(run, c.key) for c in columns]
                for label, runs in ((model.label, file["runs"]), (featured, file["own_runs"]))
                for run in runs
                if run["dataset"] == dataset
            }
            entries["Guess from the first words", None] = [
                floors.get(column.key, {}).get("opening") for column in columns
            ]
            count = floors["vqa"]["opening"]["questions"]
            name = label_of(presentation.datasets, dataset)
            for (who, shots), found in entries.items():
                label = who if shots is None else f"{who}, {shots}-shot"
                labels, cells = (f"{name}, {count:,} questions", label), [*map(score_cell, found)]
                variables = answered_by({"Dataset": name, "Questions": count}, who, shots)
                rows.append(Row(f"{model.key}/{dataset}/{label}", labels, cells, variables))
    notes = [
        "A released model gets the same shots and scorers, in its own chat format. It has most "
        "likely been trained on these datasets' answers, so it checks the data and the scoring, "
        "and is no rival.",
        INTERVALS_NOTE,
        *results.scorer_notes(),
    ]
    caption = "Released models on the same questions as this run's own: accuracy, in percent."
    return Table(caption, ("Questions", "Answers by"), columns, rows, results.run_note, notes)
