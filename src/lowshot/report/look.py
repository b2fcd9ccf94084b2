"""How the config wants one figure to look."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
import matplotlib.style

from lowshot.report.style import COLUMN_WIDTH, PAGE_WIDTH, RC, Mark

# Whatever a style says, a figure has the width asked for, text stays text, and a figure drawn
# again has the same bytes.
_FIXED: dict[Any, Any] = {
    "axes.formatter.use_mathtext": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
    "svg.hashsalt": "lowshot",
    "svg.image_inline": True,
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Look:
    style: Sequence[Any] = ()  # as `matplotlib.style.use` takes it
    width: str | float | None = None  # a preset, or centimetres. None leaves it to the figure
    colours: Mapping[str, str] = field(default_factory=dict)
    markers: Mapping[str, str] = field(default_factory=dict)
    footer: bool = True
    empty_panels: bool = True
    models: Sequence[str] | None = None

    def inches(self, usual: float) -> float:
        if isinstance(self.width, str):
            return {"column": COLUMN_WIDTH, "page": PAGE_WIDTH}[self.width]
        return self.width / 2.54 if self.width else usual

    def mark(self, key: str, usual: Mark) -> Mark:
        return usual._replace(
            colour=self.colours.get(key, usual.colour), marker=self.markers.get(key, usual.marker)
        )

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Inside, it is the `current_look`, and its style is matplotlib's."""
        # From the defaults, whatever the user's matplotlibrc says.
        with matplotlib.style.context(["default", RC, *self.style, _FIXED]):
            # For the signs that another font may lack.
            families = [*mpl.rcParams["font.family"], RC["font.family"]]
            mpl.rcParams["font.family"] = [*dict.fromkeys(families)]
            token = _CURRENT.set(self)
            try:
                yield
            finally:
                _CURRENT.reset(token)


_CURRENT: ContextVar[Look] = ContextVar("look")


def current_look() -> Look:
    return _CURRENT.get(Look())
