"""Writing a table as CSV, Markdown and LaTeX. In each, labels stay text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from tabulate import tabulate

from lowshot.report.table import Row, Table

# Alone, or with its interval.
_NUMBER = re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?( \([+-]?[\d.]+ to [+-]?[\d.]+\))?")
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
    "“": "``",
    "”": "''",
}


def csv_text(rows: Iterable[Sequence[str]]) -> str:
    def inert(cell: str) -> str:
        """A spreadsheet would run a cell that starts like a formula."""
        is_formula = cell.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
        return f"'{cell}" if is_formula else cell

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([*map(inert, row)] for row in rows)
    return file.getvalue()


def as_csv(table: Table) -> str:
    return csv_text([[*table.header, "Run"], *([*row, table.run_note] for row in table.body)])


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|$&~]|(?<!\w)_|_(?!\w))", r"\\\1", text).replace("\n", " ")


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
    return f"{_markdown(table.caption)}\n\n{grid}\n\n{_markdown(notes)}\n"


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def _latex_line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_header(table: Table) -> list[str]:
    lines, stub = [], len(table.row_headers)
    if any(column.group for column in table.columns):
        spans, rules, start = [], [], stub + 1
        for group, columns in groupby(table.columns, lambda column: column.group):
            width = len([*columns])
            spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_latex(group)}}}")
            rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
            start += width
        lines += [_latex_line([""] * stub + spans), " ".join(rules)]
    labels = [*table.row_headers, *(column.label for column in table.columns)]
    return [*lines, _latex_line(map(_latex, labels))]


def _latex_cells(row: Row) -> list[str]:
    if len(row.cells) > 1 and len(set(row.cells)) == 1 and row.cells[0].value is None:
        return [rf"\multicolumn{{{len(row.cells)}}}{{c}}{{{_latex(row.cells[0].text)}}}"]
    return [_latex(cell.text) for cell in row.cells]


def as_latex(table: Table) -> str:
    """Needs the packages booktabs and graphicx."""
    alignment = "l" * len(table.row_headers) + "".join(
        "l" if column.prose else "r" for column in table.columns
    )
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *_latex_header(table)]
    for _, rows in groupby(table.rows, lambda row: row.labels[:-1]):
        lines.append(r"\midrule")
        for index, row in enumerate(rows):
            groups = [label if index == 0 else "" for label in row.labels[:-1]]
            lines.append(_latex_line([*map(_latex, [*groups, row.labels[-1]]), *_latex_cells(row)]))
    lines += [r"\bottomrule", r"\end{tabular}"]
    lines = [_SHRINK_TO_FIT, *lines, "}"]
    caption = _latex(" ".join([table.caption, *table.notes, table.run_note]))
    lines = [r"\begin{table*}", r"\centering\small", *lines, rf"\caption{{{caption}}}"]
    return "\n".join([*lines, r"\end{table*}", ""])


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
