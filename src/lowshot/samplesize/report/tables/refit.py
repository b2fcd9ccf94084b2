"""The paper's printed figures beside a refit of the accuracies that its authors published."""

from collections.abc import Iterator
from decimal import Decimal

from lowshot.report.exhibit import report_table
from lowshot.report.table import Cell, Column, Row, Table, tally_cell
from lowshot.samplesize.report.results import SampleSizeResults
from lowshot.samplesize.report.tables import paper

_RULE = (
    "A figure follows if the refit, rounded or cut to the printed digits, equals it. The refit "
    "uses the paper's method and none of this run's training."
)
_SATURATION = {"percent": "Size (%)", "size": "Size (N)", "l1": "L1"}


def follows(printed: str, refit: float | None) -> bool:
    figure = Decimal(printed)
    unit = Decimal(1).scaleb(-len(printed.partition(".")[2]))
    return refit is not None and figure - unit / 2 <= Decimal(refit) < figure + unit


def _printed(authors: SampleSizeResults, table: int) -> dict[tuple[str, str], str]:
    return {
        (cell["row"], cell["column"]): cell["published"]
        for file in authors.datasets.values()
        for cell in file["printed"]
        if cell["table"] == str(table)
    }


def _error_rows(authors: SampleSizeResults) -> Iterator[Row]:
    for number, build in ((3, paper.table3), (5, paper.table5), (6, paper.table6)):
        table, printed = build(authors), _printed(authors, number)
        for row in table.rows:
            for column, refit in zip(table.columns, row.cells, strict=True):
                figure = printed[row.key, column.key]
                cells = [
                    Cell(figure, float(figure)),
                    paper.number(refit.value, ".6f", refit.text),
                    Cell("yes" if follows(figure, refit.value) else "no"),
                ]
                labels = str(number), f"{row.labels[0]}, {column.label.lower()}"
                yield Row(f"{number}/{row.key}/{column.key}", labels, cells)


@report_table("The paper's errors, refitted")
def refit_errors(results: SampleSizeResults) -> Table:
    rows = [*_error_rows(results.authors)]
    following = sum(row.cells[-1].text == "yes" for row in rows)
    return Table(
        "The mean absolute errors of the paper's Tables 3, 5 and 6, refitted from the authors' "
        f"own accuracies. {following} of {len(rows)} follow from them.",
        ("Table", "Cell"),
        [
            Column("paper", "Paper"),
            Column("refit", "Refit"),
            Column("follows", "Follows", prose=True),
        ],
        rows,
        results.run_note,
        ["Tables 3 (least squares) and 5 (gradient descent) are on IMDB.", _RULE],
    )


def _saturation_rows(authors: SampleSizeResults) -> Iterator[Row]:
    for number, build in ((2, paper.table2), (4, paper.table4)):
        table, printed = build(authors), _printed(authors, number)
        for row in table.rows:
            refits = dict(zip((column.key for column in table.columns), row.cells, strict=True))
            pairs = [(printed[row.key, key], refits[key]) for key in _SATURATION]
            cells = [cell for text, refit in pairs for cell in (Cell(text, float(text)), refit)]
            following = sum(follows(text, refit.value) for text, refit in pairs)
            yield Row(row.key, row.labels, [*cells, tally_cell(following, len(pairs))])


@report_table("The paper's saturation, refitted")
def refit_saturation(results: SampleSizeResults) -> Table:
    columns = [
        Column(f"{key}/{side.lower()}", side, group)
        for key, group in _SATURATION.items()
        for side in ("Paper", "Refit")
    ]
    return Table(
        "The saturation points of the paper's Tables 2 and 4, refitted from the authors' own "
        "accuracies.",
        ("Alpha", "Dataset"),
        [*columns, Column("follows", "Follow")],
        [*_saturation_rows(results.authors)],
        results.run_note,
        [
            "The paper defines saturation loosely and its code lacks it, so the refit is our "
            "reading (see Table 2). The paper's Table 4 swaps Size (%) between alpha 0.1 and 0.3, "
            "as its counts show; it stands here as printed.",
            _RULE,
        ],
    )
