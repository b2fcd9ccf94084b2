"""Saving a figure in its style and at its width, with a note on its run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from lowshot.core.files import atomic
from lowshot.report.look import Look
from lowshot.report.style import GREY, wrapped

# Without a date, a figure drawn again has the same bytes.
METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "png": {},
    "svg": {"Date": None},
}
_MARGIN = 0.03


def _add_footer(figure: Figure, note: str) -> float:
    """Under the figure's lower edge. Returns the height that it takes there."""
    width, height = figure.get_size_inches()
    lines = wrapped(note, width - 2 * _MARGIN, mpl.rcParams["font.size"], style="italic")
    place = _MARGIN / width, -_MARGIN / height
    footer = figure.text(*place, "\n".join(lines), va="top", color=GREY, style="italic")
    return float(footer.get_window_extent().height / figure.dpi + 2 * _MARGIN)


def save_figure(
    draw: Callable[[], Figure], note: str, paths: Mapping[str, Path], look: Look | None = None
) -> Figure:
    """To those of `paths["pdf"]`, `paths["png"]` and `paths["svg"]` that are given."""
    look = look or Look()
    with look.applied():
        figure = draw()
        figure.set_figwidth(look.inches(figure.get_figwidth()))
        below = _add_footer(figure, note) if look.footer else 0
        # Not "tight", which would change the width.
        box = Bbox.from_extents(0, -below, *figure.get_size_inches())
        for kind in sorted(METADATA.keys() & paths.keys()):
            with atomic(paths[kind]) as partial:
                figure.savefig(partial, bbox_inches=box, metadata=METADATA[kind])
    return figure
