"""What all figures share. Lengths are in inches."""

import textwrap
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

# Of the text on an ACL page, and of one of its columns.
PAGE_WIDTH, COLUMN_WIDTH = 16 / 2.54, 7.7 / 2.54
FONT_SIZE = 7  # points. No text is smaller, unless a user's style says so

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#666666", "#1C1C1C"

RC: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "figure.labelsize": "medium",
    "font.family": "DejaVu Sans",
    "font.size": FONT_SIZE,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.6,
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    # Or a text would be wider in a PNG than it was measured.
    "text.hinting": "no_hinting",
    # A dollar sign in a question or a label is text.
    "text.parse_math": False,
}


class Mark(NamedTuple):
    """How a series is drawn."""

    colour: str | None = None  # None is the colour of the style's text
    marker: str = ""
    line: Any = "-"
    fill: str = "full"  # or "none", or a half such as "left"

    @property
    def style(self) -> dict[str, Any]:
        """As arguments of `plot`."""
        colour, paper = self.colour or ink(), mpl.rcParams["axes.facecolor"]
        hollow = self.fill == "none"
        return {
            "color": colour,
            "marker": self.marker,
            "linestyle": self.line,
            "fillstyle": "full" if hollow else self.fill,
            "markerfacecolor": paper if hollow else colour,
            "markerfacecoloralt": paper,
            "markeredgewidth": 1,
        }


def ink() -> str:
    return str(mpl.colors.to_hex(mpl.rcParams["text.color"]))


def in_legend(label: str) -> str:
    """matplotlib would leave out a label that starts with an underscore."""
    return f" {label}" if label.startswith("_") else label


def wrapped(
    text: str,
    width: float,
    size: float,
    max_lines: int | None = None,
    weight: Any = "normal",
    style: Any = "normal",
) -> list[str]:
    """Lines of `text` that fit `width` in the style's font, at a size in points. A newline is
    shown as a sign."""
    visible = "".join("↵" if c == "\n" else c if c.isprintable() else " " for c in text)
    font = FontProperties(size=size, weight=weight, style=style)

    def inches(line: str) -> float:
        return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] / 72

    if not visible.strip():
        return [""]
    characters = max(2, int(len(visible) * width / max(inches(visible), 0.01)))
    while True:
        lines = textwrap.wrap(visible, characters, max_lines=max_lines, placeholder=" …")
        if characters == 2 or max(map(inches, lines)) <= width:
            return lines
        characters = min(characters, max(3, *map(len, lines))) - 1
