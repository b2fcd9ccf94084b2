"""Writing a table as LaTeX, in which labels stay text."""

import re
import unicodedata
from collections.abc import Iterable

from lowshot.report.table import Row, Table

# The height leaves room for a long caption.
_SHRINK_TO_FIT = [
    r"\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
]
_SIGNS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",
    "*": "{*}",
    "“": "``",
    "”": "''",
}
# What pdflatex's default fonts have beyond ASCII: these signs, and Latin letters with one accent.
_IN_THE_FONTS = re.compile(
    "[ -~ßæÆøØœŒłŁ¡¿°±µ£€§\u00d7\u2013\u2014\u2018\u2019…]"
    "|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]"
)
_END_OF_LATIN = "\u0180"


def _character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if not character.isprintable():
        return " "
    parts = unicodedata.normalize("NFD", character) if character < _END_OF_LATIN else character
    if _IN_THE_FONTS.fullmatch(parts):
        return character
    # pdflatex would stop at it. XeLaTeX and LuaLaTeX, which alone have \Umathchar, typeset it.
    return rf"\ifdefined\Umathchar {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def _text(text: str) -> str:
    escaped = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"-(?=-)", "-{}", escaped)  # or they would join into a dash


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _header(table: Table) -> list[str]:
    lines, stub = [], len(table.row_headers)
    if groups := table.column_groups():
        spans, rules, start = [], [], stub + 1
        for group, width in groups:
            spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_text(group)}}}")
            if group:
                rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
            start += width
        lines += [_line([""] * stub + spans), " ".join(rules)]
    labels = [*table.row_headers, *(column.label for column in table.columns)]
    return [*lines, _line(map(_text, labels))]


def _cells(row: Row) -> list[str]:
    """A reason that holds for a whole row is given once."""
    first = row.cells[0]
    if row.cells.count(first) == len(row.cells) > 1 and first.text.startswith("not "):
        return [rf"\multicolumn{{{len(row.cells)}}}{{c}}{{{_text(first.text)}}}"]
    return [_text(cell.text) for cell in row.cells]


def _tabular(table: Table) -> str:
    alignment = "l" * len(table.row_headers) + "".join(
        "l" if column.prose else "r" for column in table.columns
    )
    if len(table.columns) > 1 and all(column.prose for column in table.columns):
        # Unwrapped, a table of words would be shrunk until nobody could read it.
        alignment = rf"*{{{len(alignment)}}}{{p{{{0.88 / len(alignment):.2f}\linewidth}}}}"
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *_header(table)]
    for rows in table.row_groups():
        lines.append(r"\midrule")
        for index, row in enumerate(rows):
            groups = [label if index == 0 else "" for label in row.labels[:-1]]
            lines.append(_line([*map(_text, [*groups, row.labels[-1]]), *_cells(row)]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}%"])


def as_latex(table: Table) -> str:
    """Needs the packages booktabs and graphicx."""
    lines = [*map(_tabular, table.parts())]
    if len(lines) > 1:
        stack = "\n\\\\ \\addlinespace[1em]\n".join(lines)
        lines = [r"\begin{tabular}{@{}l@{}}", stack, r"\end{tabular}%"]
    lines = [*_SHRINK_TO_FIT, *lines, "}}"]
    caption = _text(" ".join([table.caption, *table.notes, table.run_note]))
    lines = [r"\begin{table*}", r"\centering\small", *lines, rf"\caption{{{caption}}}"]
    return "\n".join([*lines, r"\end{table*}", ""])
