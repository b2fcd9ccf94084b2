"""Answers that may be right although the scorer rejects them."""

from matplotlib.figure import Figure

from lowshot.report.example_cards import featured_label, query_card
from lowshot.report.metavl_results import SCORER_LABELS, MetaVLResults
from lowshot.report.sheet import Sheet
from lowshot.report.style import PAGE_WIDTH

_CARDS = 3
_GAP = 0.1


def draw(results: MetaVLResults) -> Figure:
    scorer, sheet = results.presentation.scorer, Sheet()
    y = sheet.heading(0, f"{featured_label(results)}: answers scored wrong that may be right")
    examples = [
        each for kinds in results.examples["datasets"].values() for each in kinds["disputed"]
    ]
    if not examples:
        lack = (
            "No example. The paper's were chosen by people, and this run's answers are not judged; "
            "nor does any rejected output start with one of its question's reference answers."
        )
        return sheet.finish(sheet.note(y, lack))
    width = PAGE_WIDTH / _CARDS
    bottom = max(
        query_card(sheet, 0.03 + place * width, y, width - _GAP, example, scorer)
        for place, example in enumerate(examples[:_CARDS])
    )
    note = (
        "Not judged by people. Each output, cut where its answer ends, is one of its question's "
        f"reference answers. ↵ is a newline. Scorer: {SCORER_LABELS[scorer]}."
    )
    return sheet.finish(sheet.note(bottom + _GAP, note))
