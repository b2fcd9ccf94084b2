"""A figure laid out like a page: pictures, boxes and text at places given in inches."""

import base64
import io

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from PIL import Image

from lowshot.report.style import GREY, INK, PAGE_WIDTH, wrapped

_LINE_SPACING = 1.3


class Sheet:
    """y runs down from the top. Methods that write return the y just below what they wrote."""

    def __init__(self) -> None:
        self._figure = Figure()
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()

    def text(
        self,
        x: float,
        y: float,
        width: float,
        text: str,
        *,
        size: float = 7,
        color: str = INK,
        bold: bool = False,
        centred: bool = False,
        max_lines: int | None = None,
    ) -> float:
        for line in wrapped(text, width / (1.12 if bold else 1), size, max_lines):
            y += size * _LINE_SPACING / 72
            self._axes.text(
                x + width / 2 if centred else x,
                y - 0.03,
                line,
                size=size,
                color=color,
                weight="bold" if bold else "normal",
                ha="center" if centred else "left",
            )
        return y

    def heading(self, y: float, text: str) -> float:
        return self.text(0.03, y, PAGE_WIDTH, text, size=8.5, bold=True) + 0.05

    def note(self, y: float, text: str) -> float:
        return self.text(0.03, y, PAGE_WIDTH, text, color=GREY) + 0.08

    def picture(self, x: float, y: float, width: float, height: float, thumbnail: str) -> float:
        """A base64 JPEG, whole, at the top left of the space given."""
        image = Image.open(io.BytesIO(base64.b64decode(thumbnail)))
        scale = min(width / image.width, height / image.height)
        extent = (x, x + image.width * scale, y + image.height * scale, y)
        self._axes.imshow(image, extent=extent, aspect="auto", zorder=2)
        self._axes.fill_between(
            extent[:2], *extent[2:], facecolor="none", edgecolor="#BBBBBB", linewidth=0.4, zorder=3
        )
        return y + height

    def box(self, x: float, y: float, width: float, height: float, edge: str, fill: str) -> None:
        style = "round,pad=0,rounding_size=0.05"
        self._axes.add_patch(
            FancyBboxPatch((x, y), width, height, style, ec=edge, fc=fill, lw=0.9, zorder=1)
        )

    def arrow(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        style = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.9, "shrinkA": 0, "shrinkB": 0}
        self._axes.annotate("", end, start, arrowprops=style)

    def finish(self, height: float) -> Figure:
        self._figure.set_size_inches(PAGE_WIDTH, height)
        self._axes.set(xlim=(0, PAGE_WIDTH), ylim=(height, 0))
        return self._figure
