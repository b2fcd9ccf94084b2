"""Released models beside the floor and the run's own model."""

from lowshot.metavl.report.results import OFFICIAL_NOTE, SCORER_LABELS, MetaVLResults, score_in
from lowshot.report.estimates import INTERVALS_NOTE, interval_cell
from lowshot.report.exhibit import report_table
from lowshot.report.results import label_of
from lowshot.report.table import Column, Row, Table


@report_table("An outside yardstick", inputs=["released"], when="released")
def released(results: MetaVLResults) -> Table:
    presentation, rows = results.presentation, []
    featured = label_of(presentation.models, presentation.featured_model)
    for model, file in zip(presentation.released, results.files["released"], strict=True):
        for dataset, floors in file["floors"].items():
            entries = {
                f"{label}, {run['shots']}-shot": [score_in(run, scorer) for scorer in SCORER_LABELS]
                for label, runs in ((model.label, file["runs"]), (featured, file["own_runs"]))
                for run in runs
                if run["dataset"] == dataset
            }
            entries["Guess from the first words"] = [floors[s]["opening"] for s in SCORER_LABELS]
            count = floors["vqa"]["opening"]["questions"]
            group = f"{label_of(presentation.datasets, dataset)}, {count:,} questions"
            rows += [
                Row(f"{model.key}/{dataset}/{label}", (group, label), [*map(interval_cell, found)])
                for label, found in entries.items()
            ]
    notes = [
        "A released model gets the same shots and scorers, in its own chat format. It has most "
        "likely been trained on these datasets' answers, so it checks the data and the scoring, "
        "and is no rival.",
        INTERVALS_NOTE,
        OFFICIAL_NOTE,
    ]
    columns = [Column(key, label.capitalize()) for key, label in SCORER_LABELS.items()]
    caption = "Released models on the same questions as this run's own: accuracy, in percent."
    return Table(caption, ("Questions", "Answers by"), columns, rows, results.run_note, notes)
