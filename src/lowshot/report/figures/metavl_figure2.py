"""In-context answering: one question of each dataset, right or wrong."""

from matplotlib.figure import Figure

from lowshot.report.example_cards import featured_label, one_from_each_dataset
from lowshot.report.metavl_results import MetaVLResults


def draw(results: MetaVLResults) -> Figure:
    title = f"{featured_label(results)}: a question of each dataset, drawn at random"
    return one_from_each_dataset(results, "any", title, "No example: there were no questions.")
