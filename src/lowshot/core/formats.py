"""What the result files of any study may hold."""

from typing import TypedDict

__fingerprinted__ = False


class Estimate(TypedDict):
    mean: float
    low: float  # of the 95% interval
    high: float
    questions: int
