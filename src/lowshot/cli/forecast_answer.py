"""What `lowshot forecast` says of one curve: as JSON, as text and as a plot's numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from lowshot.core.files import Json
from lowshot.samplesize.forecast import forecast
from lowshot.samplesize.forecast.cautions import at_chance
from lowshot.samplesize.forecast.pilot import MAX_SIZE
from lowshot.samplesize.forecast.runs import Runs

if TYPE_CHECKING:
    from lowshot.report.forecast_plot import Panel

_MULTIPLES = (2, 5, 10)
_MORE_LABELS = 1_000
# In multiples of the pilot's largest size. Few of the benchmark's curves go further.
_FAR = 1_000


def _percent(probability: float) -> str:
    """The forecast's distribution is too thin in its outer tails to tell finer than this."""
    return "<2%" if probability < 0.02 else ">98%" if probability > 0.98 else f"{probability:.0%}"


class Answer:
    def __init__(
        self, runs: Runs, at: Sequence[int], target: float | None, chance: float | None
    ) -> None:
        self._runs, self._target, self._largest = runs, target, max(runs.sizes)
        self._fitted = forecast(runs.sizes, runs.scores, chance=chance)
        self._sizes = [*at] or [min(times * self._largest, int(MAX_SIZE)) for times in _MULTIPLES]
        self._needed = None if target is None else self._fitted.size_for(target)

    @property
    def _furthest(self) -> int:
        return max(*self._sizes, (self._needed and self._needed.size) or 0)

    def _forecasts(self) -> Iterator[Json]:
        columns = self._fitted.columns(self._sizes)
        for at, size in enumerate(self._sizes):
            yield {name: float(column[at]) for name, column in columns.items()} | {"size": size}

    def _warnings(self) -> Iterator[str]:
        yield from self._fitted.warnings
        if self._furthest > _FAR * self._largest:
            yield f"Sizes over {_FAR:,} times the pilot's are beyond the forecaster's tests."

    def _on_target(self) -> Iterator[str]:
        if self._target is None or self._needed is None:
            return
        size, low, high = self._needed.size, self._needed.low, self._needed.high
        name = f"{100 * self._target:g}%"
        if size is None and at_chance(self._fitted.pilot, self._fitted.chance):
            yield f"A pilot still at chance cannot tell whether {name} is out of reach."
        elif size is None:
            ever = _percent(self._fitted.probability(self._target, MAX_SIZE))
            verdict = "out of reach" if low is None else "probably out of reach"
            yield f"The target of {name} is {verdict}: even with endless labels, {ever} likely."
        else:
            span = f"{low:,} to {high:,}" if high else f"from {low:,}, and perhaps never"
            yield f"The target of {name} needs about {size:,} labels in all (90% range: {span})."

    def as_json(self) -> Json:
        unreachable = self._on_target() if self._needed and self._needed.size is None else []
        return {
            "curve": self._runs.curve,
            "forecasts": [*self._forecasts()],
            "target": self._needed and {"score": self._target, **asdict(self._needed)},
            "backtest": self._fitted.backtest,
            "warnings": [*self._warnings(), *unreachable],
        }

    def _table(self) -> Iterator[str]:
        target = self._target
        yield f"{'labels':>13}   score   90% interval" + (
            "" if target is None else "    reaches target"
        )
        for row in self._forecasts():
            line = "{size:>13,}  {score:>6.1%}  {low:>6.1%} - {high:.1%}".format(**row)
            if target is not None:
                line = f"{line:<40}{_percent(self._fitted.probability(target, row['size'])):>4}"
            yield line

    def _lines(self) -> Iterator[str]:
        pilot = self._fitted.pilot
        # Control characters in a name would be commands to the terminal.
        name = "".join(c if c.isprintable() else " " for c in self._runs.curve or "Pilot")
        yield (
            f"{name}: {len(self._runs.sizes):,} runs at {len(pilot.sizes):,} sizes, "
            f"ending at {pilot.scores[-1]:.1%} with {self._largest:,} labels."
        )
        yield from self._table()
        yield from self._on_target()
        gain = self._fitted.gain(_MORE_LABELS)
        yield f"The next {_MORE_LABELS:,} labels add about {100 * gain:.1f} points."
        if tried := self._fitted.backtest:
            yield (
                f"Backtest from {tried['fitted_up_to']:,.0f} labels: off by "
                f"{100 * tried['error']:.1f} points; repeating the last value, by "
                f"{100 * tried['last_value_error']:.1f}."
            )
        yield from (f"Warning: {warning}" for warning in self._warnings())

    def as_text(self) -> str:
        return "\n".join(self._lines())

    def panel(self) -> "Panel":
        from lowshot.report.forecast_plot import Panel

        end = min(max(self._furthest, 2 * self._largest), MAX_SIZE)
        columns = self._fitted.columns(np.geomspace(self._largest, end, 80).clip(1, MAX_SIZE))
        curve = {name: column.tolist() for name, column in columns.items()}
        return Panel(self._runs.curve or "", self._runs.sizes, self._runs.scores, curve)
