"""Reasons to distrust a forecast, in plain words."""

from collections.abc import Iterator

from lowshot.forecaster.backtest import Backtest
from lowshot.forecaster.pilot import Pilot

_ENOUGH_SIZES = 5
_ENOUGH_SPAN = 4
_ENOUGH_EXAMPLES = 50
# Differences in score, on a scale of 0 to 1.
_LEAST_CHANGE = 0.01
_NEAR_CHANCE = 0.02
_LEARNT = 0.15
_MUCH_NOISE = 0.03
_LARGE_MISS = 0.05


def _length(pilot: Pilot) -> Iterator[str]:
    count, smallest, largest = len(pilot.sizes), pilot.sizes[0], pilot.sizes[-1]
    if count < _ENOUGH_SIZES or largest < max(_ENOUGH_SPAN * smallest, _ENOUGH_EXAMPLES):
        yield (
            f"The pilot is too short: {count} sizes, from {smallest:,.0f} to {largest:,.0f}. "
            f"Measure at least {_ENOUGH_SIZES} that span a factor of {_ENOUGH_SPAN} and reach "
            f"{_ENOUGH_EXAMPLES} examples."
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
    elif recent < early + margin:
        either = "is still at chance, or has" if chance is None else "has"
        yield f"The pilot is flat: the model {either} stopped improving. Measure larger sizes."


def cautions(pilot: Pilot, chance: float | None, backtest: Backtest | None) -> list[str]:
    found = [*_length(pilot), *_shape(pilot, chance)]
    if len(pilot.sizes) >= _ENOUGH_SIZES and pilot.noise > _MUCH_NOISE:
        found.append(
            f"The scores are noisy, by about {100 * pilot.noise:.0f} points. "
            "Add seeds, or test on more examples."
        )
    if backtest and backtest["error"] > max(_LARGE_MISS, backtest["last_value_error"]):
        found.append(
            f"The backtest missed by {100 * backtest['error']:.1f} points, more than repeating "
            "the last value did. Go by the interval, not by the single figure."
        )
    return found
