"""The two training stages, each on an example of the run's data."""

from matplotlib.figure import Figure

from lowshot.core.files import Json
from lowshot.metavl.report.results import MetaVLResults
from lowshot.report.exhibit import report_figure
from lowshot.report.sheet import Sheet
from lowshot.report.style import BLUE, GREY, ORANGE, PAGE_WIDTH

_TRAINED, _FROZEN, _DATA = (ORANGE, "#FDF0D5"), (BLUE, "#E1EFF8"), ("#BBBBBB", "#F7F7F7")
_DEMONSTRATIONS_SHOWN = 3
_MARGIN, _PADDING, _ARROW = 0.03, 0.06, 0.22
_MODULE_HEIGHT = 0.75


def _module(
    sheet: Sheet, x: float, middle: float, width: float, name: str, detail: str, trained: bool
) -> float:
    """A box with an arrow out of it. Returns the x at which the arrow ends."""
    top = middle - _MODULE_HEIGHT / 2
    sheet.box(x, top, width, _MODULE_HEIGHT, *(_TRAINED if trained else _FROZEN))
    y = sheet.text(x, top + 0.14, width, name, size=7.5, bold=True, centred=True)
    y = sheet.text(x, y + 0.03, width, detail, size=6.5, centred=True)
    sheet.text(x, y + 0.03, width, "trained" if trained else "frozen", color=GREY, centred=True)
    sheet.arrow((x + width, middle), (x + width + _ARROW, middle))
    return x + width + _ARROW


def _data(sheet: Sheet, x: float, top: float, width: float, title: str, *texts: str) -> float:
    left, inner = x + _PADDING, width - 2 * _PADDING
    y = sheet.text(left, top + _PADDING / 2, inner, title, size=6.5, color=GREY)
    for place, text in enumerate(texts):
        y = sheet.text(
            left, y, inner, text.strip(), bold=place > 0, max_lines=2 if len(texts) > 1 else 5
        )
    sheet.box(x, top, width, y + _PADDING / 2 - top, *_DATA)
    return y + 1.5 * _PADDING


def _target(sheet: Sheet, x: float, middle: float, title: str, text: str) -> float:
    """A data box from x to the right margin, centred on `middle`."""
    width = PAGE_WIDTH - _MARGIN - x
    height = _data(Sheet(), x, 0, width, title, text) - _PADDING
    return _data(sheet, x, middle - height / 2, width, title, text)


def _parameters(alignment: Json) -> str:
    return f"{alignment['language_model_parameters'] / 1e6:,.0f}M parameters"


def _meta_training(sheet: Sheet, top: float, episode: list[Json], alignment: Json) -> float:
    *demonstrations, query = episode
    width, y = 3.6, top
    for number, row in enumerate(demonstrations[:_DEMONSTRATIONS_SHOWN], start=1):
        title = f"Demonstration {number} of {len(demonstrations)}"
        y = _data(sheet, _MARGIN, y, width, title, row["input"], row["output"])
    y = _data(sheet, _MARGIN, y, width, "Query", query["input"])
    middle = max((top + y) / 2, top + _MODULE_HEIGHT / 2)
    x = _MARGIN + width + _ARROW
    sheet.arrow((_MARGIN + width + 0.03, middle), (x, middle))
    x = _module(sheet, x, middle, 1.25, "Language model", _parameters(alignment), True)
    end = _target(sheet, x, middle, "Loss on the output", query["output"])
    return max(y, end, middle + _MODULE_HEIGHT / 2)


def _alignment(sheet: Sheet, top: float, caption: Json, alignment: Json) -> float:
    side, tokens = 0.85, alignment["image_tokens"]
    middle = top + side / 2
    bottom = sheet.picture(_MARGIN, top, side, side, caption["thumbnail"])
    x = _MARGIN + side + _ARROW
    sheet.arrow((x - _ARROW + 0.03, middle), (x, middle))
    grid, embedded = (
        f"{tokens} \N{MULTIPLICATION SIGN} {alignment[name]}"
        for name in ("feature_width", "language_model_width")
    )
    x = _module(sheet, x, middle, 1.2, "Visual encoder", grid, alignment["encoder_trained"])
    x = _module(sheet, x, middle, 1.11, "Visual prefix", embedded, True)
    x = _module(sheet, x, middle, 1.25, "Language model", _parameters(alignment), False)
    return max(bottom, _target(sheet, x, middle, "Loss on the caption", caption["caption"]))


@report_figure(
    "Figure 1. The two trainings",
    "Meta-training on text, then alignment on captions with the language model frozen. Each is "
    "shown on an example of this run's data, with its true labels.",
    section="paper",
)
def figure1(results: MetaVLResults) -> Figure:
    alignment = results.alignments[results.presentation.featured_model]
    sheet = Sheet()
    if episode := results.examples["episode"]:
        y = sheet.heading(0, f"1. Meta-training on text (task: {episode[-1]['task']})")
        y = _meta_training(sheet, y, episode, alignment)
    else:
        y = sheet.note(
            sheet.heading(0, "1. Meta-training"), "No example: this run did not meta-train it."
        )
    y = sheet.heading(y + 0.15, "2. Alignment on captions")
    return sheet.finish(_alignment(sheet, y, results.examples["caption"], alignment) + 0.12)
