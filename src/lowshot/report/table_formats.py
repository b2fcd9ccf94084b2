"""Writing a table as CSV, Markdown and LaTeX. In each, labels stay text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from tabulate import tabulate

from lowshot.core.files import Json
from lowshot.report.table import Table
from lowshot.report.table_latex import as_latex

_NUMBER = re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?")
_MEASURES = ("value", "low", "high")


def csv_text(rows: Iterable[Sequence[str]]) -> str:
    def inert(cell: str) -> str:
        """A spreadsheet would run a cell that starts like a formula."""
        cell = re.sub(r"\r\n?", "\n", cell)  # a bare return would go unquoted, and start a row
        is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
        return f"'{cell}" if is_formula else cell

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([*map(inert, row)] for row in rows)
    return file.getvalue()


def tidy_csv(numbers: Sequence[Json], run_note: str) -> str:
    """A line for each: what it is of, then its `value`, `low`, `high` and `note`."""

    def text(value: object) -> str:
        return "" if value is None else f"{value:z.10g}" if isinstance(value, float) else str(value)

    last = [*_MEASURES, "note"]
    header = [*dict.fromkeys(name for each in numbers for name in each if name not in last), *last]
    lines = ([*(text(each.get(name)) for name in header), run_note] for each in numbers)
    return csv_text([[*header, "Run"], *lines])


def _numbers(table: Table) -> Iterator[Json]:
    for row in table.rows:
        cells = [*zip(table.columns, row.cells, strict=True)]
        about = {**(row.variables or dict(zip(table.row_headers, row.labels, strict=True)))}
        about |= {column.title: cell.text for column, cell in cells if column.prose}
        for column, cell in cells:
            if cell.text and not column.prose:
                yield {
                    **about,
                    **(column.variables or {"column": column.title}),
                    **cell.variables,
                    **{name: getattr(cell, name) for name in _MEASURES},
                    "note": cell.text if cell.value is None else None,
                }


def as_csv(table: Table) -> str:
    """Tidy. A table of words alone, or with columns for low and high, is that as it stands."""
    columns = table.columns
    if all(each.prose for each in columns) or {"low", "high"} <= {each.key for each in columns}:
        return csv_text([[*table.header, "Run"], *([*row, table.run_note] for row in table.body)])
    return tidy_csv([*_numbers(table)], table.run_note)


def _markdown(text: str) -> str:
    """An underscore between letters or digits is inert, and stays readable."""
    one_line = " ".join(text.splitlines())
    return re.sub(r"([\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line)


def _paragraph(text: str) -> str:
    """One that starts with a label must not become a heading or a list."""
    return re.sub(r"^(\d+(?=[.)]\s)|(?=[#+-]))", r"\1\\", _markdown(text).lstrip())


def as_markdown(table: Table) -> str:
    grid = tabulate(
        [[*map(_markdown, row)] for row in table.body],
        [*map(_markdown, table.header)],
        tablefmt="pipe",
        disable_numparse=True,
        colalign=["left"] * len(table.row_headers)
        + ["left" if column.prose else "right" for column in table.columns],
    )
    notes = " ".join([*table.notes, table.run_note])
    return f"{_paragraph(table.caption)}\n\n{grid}\n\n{_paragraph(notes)}\n"


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
