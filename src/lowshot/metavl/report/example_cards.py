"""Predictions drawn with their images, for MetaVL's Figures 2, 3 and 5-8."""

from collections.abc import Iterable
from string import ascii_lowercase

from matplotlib.figure import Figure

from lowshot.core.files import Json
from lowshot.metavl.report.results import SCORER_LABELS, MetaVLResults
from lowshot.metavl.scoring.names import applicable, leading
from lowshot.report.results import label_of
from lowshot.report.sheet import Sheet
from lowshot.report.style import BLUE, GREY, PAGE_WIDTH, RED

_PADDING = 0.06
_PICTURE_HEIGHT = 1.05
_CARDS_ACROSS = 4


def featured_label(results: MetaVLResults) -> str:
    return label_of(results.presentation.models, results.presentation.featured_model)


def _question(sheet: Sheet, x: float, y: float, width: float, shown: Json) -> float:
    y = sheet.picture(x, y, width, _PICTURE_HEIGHT, shown["thumbnail"]) + 0.04
    return sheet.text(x, y, width, f"Q: {shown['question']}", max_lines=6)


def query_card(
    sheet: Sheet, x: float, top: float, width: float, example: Json, scorer: str
) -> float:
    left, inner = x + _PADDING, width - 2 * _PADDING
    scorer = applicable(leading(scorer, example["scores"]), example["scores"])
    score, match = example["scores"][scorer], example["matches"][scorer]
    colour = BLUE if score else RED
    y = _question(sheet, left, top + _PADDING, inner, example)
    output = f"Output: “{example['prediction'].strip(' ')}”"
    y = sheet.text(left, y + 0.02, inner, output, bold=True, max_lines=4)
    if match is not None:
        y = sheet.text(left, y, inner, f"Matched to: {match}", max_lines=2)
    y = sheet.text(left, y, inner, f"Reference: {example['answer']}", max_lines=2)
    verdict = {0: "✗ scored wrong", 1: "✓ scored right"}.get(score, f"✓ scored {score:.1f}")
    y = sheet.text(left, y, inner, verdict, color=colour, bold=True) + _PADDING
    sheet.box(x, top, width, y - top, colour, "white")
    return y


def prompt_row(sheet: Sheet, top: float, example: Json, scorer: str) -> float:
    """The demonstrations, then the query in a frame, going on to further lines if need be."""
    width, bottom = (PAGE_WIDTH - _PADDING) / _CARDS_ACROSS, top
    for place, shown in enumerate([*example["demonstrations"], example]):
        if place % _CARDS_ACROSS == 0:
            top = bottom
        x = _PADDING / 2 + place % _CARDS_ACROSS * width
        if shown is example:
            y = query_card(sheet, x, top, width, example, scorer)
        else:
            y = _question(sheet, x, top + _PADDING, width - 2 * _PADDING, shown)
            y = sheet.text(x, y, width - 2 * _PADDING, f"A: {shown['answer']}", color=GREY)
        bottom = max(bottom, y)
    return bottom + 0.1


def scorer_note(results: MetaVLResults, datasets: Iterable[str]) -> str:
    labels = results.presentation.datasets
    rules = {label_of(labels, key): SCORER_LABELS[results.leading(key)] for key in datasets}
    named = [*{*rules.values()}]
    if len(named) > 1:
        named = [f"{rule} for {label}" for label, rule in rules.items()]
    return f"↵ is a newline. Scorer: {', '.join(named)}."


def _legend(results: MetaVLResults, datasets: Iterable[str]) -> str:
    return f"Demonstrations come first; the query is framed. {scorer_note(results, datasets)}"


def one_from_each_dataset(results: MetaVLResults, kind: str, title: str, lack: str) -> Figure:
    sheet = Sheet()
    y = sheet.heading(0, title)
    for index, dataset in enumerate(results.presentation.datasets):
        letter = ascii_lowercase[index % len(ascii_lowercase)]
        y = sheet.text(0.03, y, PAGE_WIDTH, f"{letter}) {dataset.label}", size=8, bold=True)
        if examples := results.examples["datasets"][dataset.key][kind]:
            y = prompt_row(sheet, y, examples[0], results.presentation.scorer)
        else:
            y = sheet.note(y, lack)
    return sheet.finish(sheet.note(y, _legend(results, results.scorers)))


def successes(results: MetaVLResults, dataset: str) -> Figure:
    label = label_of(results.presentation.datasets, dataset)
    sheet = Sheet()
    y = sheet.heading(0, f"{featured_label(results)}: successes on {label}")
    if dataset not in results.examples["datasets"]:
        return sheet.finish(sheet.note(y, "This dataset was not run."))
    examples = results.examples["datasets"][dataset]["successes"]
    if not examples:
        return sheet.finish(sheet.note(y, "No example: no answer in this run was scored right."))
    for example in examples:
        y = prompt_row(sheet, y, example, results.presentation.scorer)
    return sheet.finish(sheet.note(y, _legend(results, [dataset])))
