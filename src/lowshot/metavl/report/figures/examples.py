"""Figures 2 and 5-8: predictions with their images and demonstrations."""

from lowshot.metavl.report.example_cards import featured_label, one_from_each_dataset, successes
from lowshot.metavl.report.results import MetaVLResults
from lowshot.report.chart import Chart
from lowshot.report.exhibit import report_figure

_SUCCESSES = (
    "questions that were answered rightly, each after its demonstrations. Those that every scorer "
    "accepts, and those with a new answer, are preferred: these are not typical."
)


@report_figure(
    "Figure 2. In-context answering",
    "One question of each dataset, drawn at random, with its demonstrations and the output.",
    section="paper",
)
def figure2(results: MetaVLResults) -> Chart:
    title = f"{featured_label(results)}: a question of each dataset, drawn at random"
    return one_from_each_dataset(results, "any", title, "No example: there were no questions.")


@report_figure("Figure 5. Successes on VQA", f"VQA {_SUCCESSES}", section="paper")
def figure5(results: MetaVLResults) -> Chart:
    return successes(results, "vqa")


@report_figure("Figure 6. Successes on OK-VQA", f"OK-VQA {_SUCCESSES}", section="paper")
def figure6(results: MetaVLResults) -> Chart:
    return successes(results, "okvqa")


@report_figure("Figure 7. Successes on GQA", f"GQA {_SUCCESSES}", section="paper")
def figure7(results: MetaVLResults) -> Chart:
    return successes(results, "gqa")


@report_figure(
    "Figure 8. Failures",
    "One question of each dataset, drawn at random among those that every scorer marks wrong.",
    section="paper",
)
def figure8(results: MetaVLResults) -> Chart:
    title, lack = f"{featured_label(results)}: failures", "no answer was wrong by every scorer"
    return one_from_each_dataset(results, "failures", title, f"No example: {lack}.")
