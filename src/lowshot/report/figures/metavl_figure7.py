"""Successes on GQA."""

from matplotlib.figure import Figure

from lowshot.report.example_cards import successes
from lowshot.report.metavl_results import MetaVLResults


def draw(results: MetaVLResults) -> Figure:
    return successes(results, "gqa")
