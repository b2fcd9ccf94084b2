"""What `lowshot forecast` says of one curve: as JSON, as text and as a plot's numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from lowshot.core.files import Json
from lowshot.data.tables.curves import Curve
from lowshot.forecaster.answers import forecast
from lowshot.forecaster.diverged import outliers
from lowshot.forecaster.pilot import MAX_SIZE
from lowshot.forecaster.wording import likelihood, on_target

if TYPE_CHECKING:
    from lowshot.labelling.report.plot import Panel

_MULTIPLES = (2, 5, 10)
_MORE_LABELS = 1_000
# In multiples of the pilot's largest size. Few of the benchmark's curves go further.
_FAR = 1_000
_OUTLIERS_NAMED = 5
_FAR_APART = 0.08  # in score, for seeds of one model


class Answer:
    def __init__(
        self, curve: Curve, at: Sequence[int], target: float | None, chance: float | None
    ) -> None:
        self._curve, self._outliers = curve, [*outliers(curve.sizes, curve.scores)]
        failed = {each.run for each in self._outliers if each.diverged}
        self.diverged = [curve.lines[run] for run in failed]
        kept = [run for run in range(len(curve.sizes)) if run not in failed]
        sizes, scores = [curve.sizes[run] for run in kept], [curve.scores[run] for run in kept]
        runs = Curve(curve.name, sizes, scores, [curve.lines[run] for run in kept])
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
        for run, usual, diverged in self._outliers[:_OUTLIERS_NAMED]:
            _, sizes, scores, lines = self._curve
            verdict = "It has diverged, and is left out" if diverged else "If it failed, delete it"
            yield (
                f"The run on line {lines[run]} scores {scores[run]:.1%} with {sizes[run]:,} "
                f"labels, where about {usual:.1%} is usual. {verdict}."
            )
        yield from self._fitted.warnings
        runs = [*zip(self._runs.sizes, self._runs.scores, strict=True)]
        last = [score for size, score in runs if size == self._largest]
        if max(last) - min(last) > _FAR_APART:
            yield (
                f"The runs at {self._largest:,} labels range from {min(last):.1%} to "
                f"{max(last):.1%}, and are averaged as seeds. If they are of different models, "
                "name each in a column `curve`."
            )
        if self._furthest > _FAR * self._largest:
            yield f"Sizes over {_FAR:,} times the pilot's are beyond the forecaster's tests."

    def _on_target(self) -> list[str]:
        return [] if self._target is None else [on_target(self._fitted, self._target)]

    def as_json(self) -> Json:
        unreachable = self._on_target() if self._needed and self._needed.size is None else []
        return {
            "curve": self._runs.name,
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
                line = f"{line:<39} {likelihood(self._fitted.probability(target, row['size'])):>4}"
            yield line

    def _lines(self) -> Iterator[str]:
        pilot = self._fitted.pilot
        # Control characters in a name would be commands to the terminal.
        name = "".join(c if c.isprintable() else " " for c in self._runs.name or "Pilot")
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
        from lowshot.labelling.report.plot import Panel

        end = min(max(self._furthest, 2 * self._largest), MAX_SIZE)
        columns = self._fitted.columns(np.geomspace(self._largest, end, 80).clip(1, MAX_SIZE))
        curve = {name: column.tolist() for name, column in columns.items()}
        return Panel(self._runs.name or "", self._runs.sizes, self._runs.scores, curve)
