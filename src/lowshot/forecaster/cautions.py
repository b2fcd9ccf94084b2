"""Reasons to distrust a forecast, in plain words."""

from collections.abc import Iterator

import numpy as np

from lowshot.forecaster.backtest import Backtest
from lowshot.forecaster.pilot import Pilot

_ENOUGH_SIZES = 5
_ENOUGH_SPAN = 4
_ENOUGH_EXAMPLES = 50
_WIDE_GAP = 20  # the factor between neighbouring sizes
# Differences in score, on a scale of 0 to 1.
_LEAST_CHANGE = 0.01
_NEAR_CHANCE = 0.02
_LEARNT = 0.15
_MUCH_NOISE = 0.03
_LARGE_MISS = 0.05
_HUGE_MISS = 0.1
_CEILING = 0.99


def _length(pilot: Pilot) -> Iterator[str]:
    count, smallest, largest = len(pilot.sizes), pilot.sizes[0], pilot.sizes[-1]
    if count < _ENOUGH_SIZES or largest < max(_ENOUGH_SPAN * smallest, _ENOUGH_EXAMPLES):
        yield (
            f"The pilot is too short: {count} sizes, from {smallest:,.0f} to {largest:,.0f}. "
            f"Measure at least {_ENOUGH_SIZES} that span a factor of {_ENOUGH_SPAN} and reach "
            f"{_ENOUGH_EXAMPLES} examples."
        )
    at = int(np.argmax(np.diff(pilot.doublings)))
    before, after = pilot.sizes[at : at + 2]
    if after > _WIDE_GAP * before:
        yield (
            f"Nothing was measured between {before:,.0f} and {after:,.0f} labels. Scores there are "
            "interpolated, and less sure than their interval says. Measure sizes in between."
        )


def _recent(pilot: Pilot) -> float:
    return float(pilot.scores[pilot.doublings > -0.5].mean())


def _margin(pilot: Pilot) -> float:
    """The smallest difference that is not put down to noise."""
    return max(_LEAST_CHANGE, 2 * min(pilot.noise, _MUCH_NOISE))


def at_chance(pilot: Pilot, chance: float | None) -> bool:
    """Not a pilot that has learnt, and then fallen back."""
    if chance is None or pilot.scores.max() > chance + _LEARNT:
        return False
    return _recent(pilot) <= chance + max(_NEAR_CHANCE, _margin(pilot))


def _shape(pilot: Pilot, chance: float | None) -> Iterator[str]:
    scores, recent, margin = pilot.scores, _recent(pilot), _margin(pilot)
    early = scores[: max(1, len(scores) // 3)].mean()
    if at_chance(pilot, chance):
        yield (
            f"The pilot is still at chance ({recent:.1%}, against {chance:.1%} for guessing), so "
            "it cannot show when learning will start. Measure larger sizes."
        )
    elif recent < early - margin or recent < scores.max() - 3 * margin:
        yield (
            "The pilot's score falls with size, and the forecast assumes that it stops falling. "
            "Check the training runs and the labels."
        )
    elif early >= _CEILING:
        yield (
            f"The pilot starts at {scores[0]:.1%}, so it cannot show what labels add. Check that "
            "the test examples are new to the model, or test on harder ones."
        )
    elif recent < early + margin:
        either = "is still at chance, or has" if chance is None else "has"
        yield f"The pilot is flat: the model {either} stopped improving. Measure larger sizes."


def _roughness(pilot: Pilot) -> Iterator[str]:
    if len(pilot.sizes) < _ENOUGH_SIZES or pilot.noise <= _MUCH_NOISE:
        return
    steps = np.diff(pilot.scores)
    # Noise goes both ways.
    if -steps.min() > pilot.noise / 3:
        yield (
            f"The scores are noisy, by about {100 * pilot.noise:.0f} points. "
            "Add seeds, or test on more examples."
        )
    else:
        at = int(np.argmax(steps))
        yield (
            f"The score jumps by {100 * steps[at]:.0f} points between {pilot.sizes[at]:,.0f} and "
            f"{pilot.sizes[at + 1]:,.0f} labels, which widens the interval. Measure more sizes "
            "after the jump."
        )


def _miss(backtest: Backtest) -> Iterator[str]:
    error = backtest["error"]
    lost = error > backtest["last_value_error"]
    if error > (_LARGE_MISS if lost else _HUGE_MISS):
        worse = ", more than repeating the last value did" if lost else ""
        yield (
            f"The backtest missed by {100 * error:.1f} points{worse}. Go by the interval, not by "
            "the single figure."
        )


def cautions(pilot: Pilot, chance: float | None, backtest: Backtest | None) -> list[str]:
    missed = _miss(backtest) if backtest else ()
    return [*_length(pilot), *_shape(pilot, chance), *_roughness(pilot), *missed]
