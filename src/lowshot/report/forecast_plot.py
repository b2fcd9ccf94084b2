"""A pilot's scores with their forecast and its interval."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from lowshot.report.style import BLUE, GREEN, GREY, INK, RED


def draw_forecast(
    axes: Axes,
    sizes: Sequence[float],
    scores: Sequence[float],
    curve: Mapping[str, Sequence[float]],
    *,
    target: float | None = None,
    chance: float | None = None,
) -> None:
    """Scores are from 0 to 1, one a run. The caller adds the title and the legend.

    `curve` has the columns `size`, `score`, `low` and `high`, as `Forecast.at` gives them.
    """
    axes.fill_between(
        curve["size"],
        curve["low"],
        curve["high"],
        color=GREEN,
        alpha=0.2,
        lw=0,
        label="90% interval",
    )
    axes.plot(curve["size"], curve["score"], color=GREEN, label="forecast")
    axes.scatter(sizes, scores, 11, BLUE, label="measured", zorder=4, lw=0)
    for name, level, colour, line in (("target", target, RED, "--"), ("chance", chance, GREY, ":")):
        if level is not None:
            axes.axhline(level, color=colour, linestyle=line, linewidth=0.9, label=name)
    axes.axvline(max(sizes), color=INK, linewidth=0.4)
    bottom, top = axes.get_ylim()
    axes.set(xscale="log", xlabel="Labelled examples", ylabel="Score")
    axes.set_ylim(max(bottom, -0.01), min(top, 1.01))
    # The default labels of a log axis are formulas, which the figures' style turns off.
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
