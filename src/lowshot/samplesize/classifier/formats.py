"""The content of a classifier's metrics.json, beside the facts of its training."""

from typing import TypedDict

__fingerprinted__ = False


class Measurement(TypedDict):
    """What curves are fitted to. None where a table of accuracies does not say."""

    percent: float
    size: int
    pool_size: int
    classes: int | None
    accuracy: float
    majority_accuracy: float | None


class ClassifierMetrics(Measurement):
    seed: int
    test_rows: int
