"""Answers that may be right although the scorer rejects them."""

from lowshot.metavl.report.example_cards import CARD_WIDTH, featured_label, query_card, scorer_note
from lowshot.metavl.report.results import MetaVLResults
from lowshot.report.chart import Chart
from lowshot.report.exhibit import report_figure
from lowshot.report.sheet import MARGIN, Sheet

_CARDS = 3
_GAP = 0.08


@report_figure(
    "Figure 3. Answers that the scorer rejects",
    "Outputs that are scored wrong although people judged them right or, where nobody has judged, "
    "although they are among their question's reference answers.",
    section="paper",
)
def figure3(results: MetaVLResults) -> Chart:
    sheet = Sheet()
    accepted, disputed = (
        [each for kinds in results.examples["datasets"].values() for each in kinds[kind]]
        for kind in ("accepted", "disputed")
    )
    which = "people judged right" if accepted else "may be right"
    y = sheet.heading(0, f"{featured_label(results)}: answers scored wrong that {which}")
    if not (examples := accepted or disputed):
        lack = (
            "No example: people have accepted no rejected output, and none that is not judged "
            "starts with one of its question's reference answers."
        )
        return sheet.finish(sheet.note(y, lack))
    across = _CARDS if sheet.width > _CARDS * (CARD_WIDTH + _GAP) else 1
    step, bottom = (sheet.width - 2 * MARGIN + _GAP) / across, y
    for place, example in enumerate(examples[:_CARDS]):
        x, top = MARGIN + place % across * step, y if across > 1 else bottom
        bottom = max(bottom, query_card(sheet, x, top, step - _GAP, example, results) + _GAP)
    note = scorer_note(results, [example["dataset"] for example in examples[:_CARDS]])
    if not accepted:
        note = (
            "Not judged by people. Each output, cut where its answer ends, is one of its "
            f"question's reference answers. {note}"
        )
    return sheet.finish(bottom, note)
