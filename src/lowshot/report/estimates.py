"""A mean with its interval, from 0 to 1, as a cell in percent."""

from lowshot.core.formats import Estimate
from lowshot.report.results import NOT_RUN
from lowshot.report.table import Cell

INTERVALS_NOTE = "In brackets: 95% intervals, from resampling images."


def in_percent(estimate: Estimate) -> tuple[float, float, float]:
    return 100 * estimate["mean"], 100 * estimate["low"], 100 * estimate["high"]


def point_cell(estimate: Estimate | None, otherwise: str = NOT_RUN) -> Cell:
    if estimate is None:
        return Cell(otherwise)
    mean, low, high = in_percent(estimate)
    return Cell(f"{mean:.2f}", mean, low, high)


def interval_cell(
    estimate: Estimate | None,
    otherwise: str = NOT_RUN,
    *,
    signed: bool = False,
    counted: bool = False,
) -> Cell:
    if estimate is None:
        return Cell(otherwise)
    numbers = in_percent(estimate)
    mean, low, high = (format(number, "+z.1f" if signed else ".1f") for number in numbers)
    count = f"; n = {estimate['questions']:,}" if counted else ""
    variables = {"questions": estimate["questions"]} if counted else {}
    return Cell(f"{mean} ({low} to {high}{count})", *numbers, spelt_out=True, variables=variables)
