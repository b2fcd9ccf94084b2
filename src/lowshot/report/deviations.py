"""A run beside what a paper says and what its authors' code does."""

from collections.abc import Iterable, Mapping, Sequence

from lowshot.report.table import Cell, Column, Row, Table

# The matter, then the paper's way, the code's and the run's. "" marks a source that is silent.
Matter = tuple[str, str, str, str]

_TITLES = {"run": "This run", "paper": "The paper", "code": "The authors' code"}


def either(condition: object, yes: str, no: str) -> str:
    return yes if condition else no


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def described(matters: Iterable[Matter]) -> list[dict[str, str]]:
    return [dict(zip(("matter", "paper", "code", "run"), each, strict=True)) for each in matters]


def departing(matters: Iterable[Matter]) -> list[dict[str, str]]:
    """Those in which the run departs from a source."""
    return [
        each for each in described(matters) if {each["paper"], each["code"]} - {"", each["run"]}
    ]


def deviations_table(
    subject: str, deviations: Sequence[Mapping[str, str]], run_note: str, notes: list[str]
) -> Table:
    rows = [
        Row(each["matter"], (each["matter"],), [Cell(each[key] or "not stated") for key in _TITLES])
        for each in deviations
    ]
    columns = [Column(key, title, prose=True) for key, title in _TITLES.items()]
    caption = f"Where {subject} departs from the paper or from its authors' code."
    return Table(caption, ("Matter",), columns, rows, run_note, notes)
