"""Saving a figure in the report's style, with a note on its run."""

from collections.abc import Callable, Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from lowshot.core.files import atomic
from lowshot.report.style import GREY, RC, wrapped

_NOTE_SIZE = 6.5
_DOTS_PER_INCH = 200
# Without a date, a figure drawn again has the same bytes.
_METADATA = {"pdf": {"CreationDate": None}, "png": {}}


def save_figure(draw: Callable[[], Figure], note: str, paths: Mapping[str, Path]) -> None:
    """To `paths["pdf"]` and `paths["png"]`."""
    mpl.rcdefaults()  # whatever the user's matplotlibrc says
    with mpl.rc_context(RC):
        figure = draw()
        figure.text(
            0.005,
            -0.04 / figure.get_figheight(),
            "\n".join(wrapped(note, figure.get_figwidth(), _NOTE_SIZE)),
            va="top",
            size=_NOTE_SIZE,
            color=GREY,
            style="italic",
        )
        for kind, metadata in _METADATA.items():
            with atomic(paths[kind]) as partial:
                figure.savefig(partial, dpi=_DOTS_PER_INCH, bbox_inches="tight", metadata=metadata)
