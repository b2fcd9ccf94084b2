"""Failures on each dataset."""

from matplotlib.figure import Figure

from lowshot.report.example_cards import featured_label, one_from_each_dataset
from lowshot.report.metavl_results import MetaVLResults


def draw(results: MetaVLResults) -> Figure:
    title = f"{featured_label(results)}: failures"
    return one_from_each_dataset(
        results, "failures", title, "No example: no answer was wrong by every scorer."
    )
