"""The sample-size paper's Tables 1-6."""

from lowshot.report.exhibit import report_table
from lowshot.report.results import label_of
from lowshot.report.table import Cell, Column, Row, Table
from lowshot.samplesize.curves.formats import CurveFit
from lowshot.samplesize.report.results import SampleSizeResults

_SATURATION_COLUMNS = [
    Column("classes", "Classes"),
    Column("percent", "Size (%)"),
    Column("size", "Size (N)"),
    Column("l1", "L1"),
    Column("pool", "100% (N)"),
]
_SATURATION_NOTE = (
    "The size is the first at which ENSEMBLE, fitted on the pilot, gains under alpha points from "
    "the next 1% of the pool. L1 is the gap, in points, between its estimate there and the "
    "accuracy measured on the whole pool."
)


def number(value: float | None, spec: str, otherwise: str = "") -> Cell:
    return Cell(otherwise) if value is None else Cell(format(value, spec), value)


def _error(fit: CurveFit) -> Cell:
    return number(fit["mae"], "#.3g", "diverged")


def _scored_on(results: SampleSizeResults) -> str:
    percents = results.any_dataset["test_percents"]
    return f"The error is on accuracies from 0 to 1, at {percents[0]:g}-100% of the pool."


@report_table("Table 1. The functions", section="paper")
def table1(results: SampleSizeResults) -> Table:
    formulae = results.any_dataset["formulae"]
    return Table(
        "The extrapolating functions.",
        ("Function",),
        [Column("formula", "Formula", prose=True)],
        [Row(name, (name,), [Cell(formula)]) for name, formula in formulae.items()],
        results.run_note,
        ["N is the number of training examples. ENSEMBLE fits all nine parameters together."],
    )


def _saturation_table(results: SampleSizeResults, caption: str, alphas: slice) -> Table:
    rows = []
    for index in range(len(results.any_dataset["saturation"]))[alphas]:
        for dataset in results.presentation.datasets:
            file = results.datasets[dataset.key]
            point = file["saturation"][index]
            diverged = results.ensemble(dataset.key, "pilot")["mae"] is None
            otherwise = "diverged" if diverged else "not reached"
            cells = [
                number(file["classes"], "d", "not given"),
                number(point["percent"], "d", otherwise),
                number(point["size"], "d", otherwise),
                number(point["l1"], ".2f", otherwise),
                number(file["pool_size"], "d"),
            ]
            alpha = f"{point['alpha']:g}"
            rows.append(Row(f"{alpha}/{dataset.key}", (alpha, dataset.label), cells))
    headers = ("Alpha", "Dataset")
    return Table(caption, headers, _SATURATION_COLUMNS, rows, results.run_note, [_SATURATION_NOTE])


@report_table("Table 2. Saturation", section="paper")
def table2(results: SampleSizeResults) -> Table:
    return _saturation_table(results, "The size at which each curve saturates.", slice(0, 1))


@report_table("Table 4. Other thresholds", section="paper")
def table4(results: SampleSizeResults) -> Table:
    return _saturation_table(results, "Saturation at other thresholds.", slice(1, None))


def _weighting_table(results: SampleSizeResults, optimizer: str) -> Table:
    presentation = results.presentation
    dataset = presentation.ablation_dataset
    fits = {
        name: [results.fit(dataset, "sparse_pilot", name, optimizer, w) for w in (False, True)]
        for name in results.single_functions
    }
    percents = ", ".join(f"{p:g}" for p in results.datasets[dataset]["pilots"]["sparse_pilot"])
    notes = [_scored_on(results)]
    if cut := [name for name, pair in fits.items() if any(f["hit_evaluation_limit"] for f in pair)]:
        notes.append(f"Stopped at the evaluation limit: {', '.join(cut)}.")
    return Table(
        f"Mean absolute error of {optimizer.replace('_', ' ')} fits to {percents}% of "
        f"{label_of(presentation.datasets, dataset)}, with and without weighting.",
        ("Function",),
        [Column("unweighted", "Unweighted"), Column("weighted", "Weighted")],
        [Row(f"{dataset}/{name}", (name,), [*map(_error, pair)]) for name, pair in fits.items()],
        results.run_note,
        notes,
    )


@report_table("Table 3. Weighted least squares", section="paper")
def table3(results: SampleSizeResults) -> Table:
    return _weighting_table(results, "least_squares")


@report_table("Table 5. Weighted descent", section="paper")
def table5(results: SampleSizeResults) -> Table:
    return _weighting_table(results, "gradient_descent")


@report_table("Table 6. The size of the pilot", section="paper")
def table6(results: SampleSizeResults) -> Table:
    pilots = ("large_pilot", "pilot")
    ends = [*map(results.pilot_end, pilots)]
    rows = [
        Row(each.key, (each.label,), [_error(results.ensemble(each.key, p)) for p in pilots])
        for each in results.presentation.datasets
    ]
    return Table(
        "Mean absolute error of ENSEMBLE, by the size of the pilot.",
        ("Dataset",),
        [Column(end, f"{end} pilot") for end in ends],
        rows,
        results.run_note,
        [_scored_on(results)],
    )
