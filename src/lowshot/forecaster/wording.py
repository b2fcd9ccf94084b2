"""What a target takes, in words."""

from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.cautions import at_chance
from lowshot.forecaster.pilot import MAX_SIZE

# Probabilities: from here on a chance is about even, and then inside the 90% interval.
_EVEN, _SURE = 0.35, 0.95


def likelihood(probability: float) -> str:
    """The forecast's distribution is too thin in its outer tails to tell finer than this."""
    return "<2%" if probability < 0.02 else ">98%" if probability > 0.98 else f"{probability:.0%}"


def _about(size: float) -> str:
    return f"{float(f'{size:.2g}'):,.0f}"


def _outlook(fitted: Forecast, target: float) -> str:
    needed, largest = fitted.size_for(target), fitted.pilot.sizes[-1]
    if needed.size is None:
        if at_chance(fitted.pilot, fitted.chance):
            return "may or may not be in reach: a pilot still at chance cannot tell"
        ever = fitted.probability(target, MAX_SIZE)
        verdict = "is" if needed.low is None else "is probably" if ever < _EVEN else "may be"
        return f"{verdict} out of reach: even with endless labels, {likelihood(ever)} likely"
    if needed.size <= largest:
        return "is within the noise of the pilot's last score"
    low = _about(max(needed.low or 0, largest))
    span = f"{low} to {_about(needed.high)}" if needed.high else f"from {low}, and perhaps never"
    return f"needs about {_about(needed.size)} labels in all (90% range: {span})"


def on_target(fitted: Forecast, target: float) -> str:
    pilot, goal = fitted.pilot, f"The target of {100 * target:g}%"
    reached = pilot.sizes[pilot.scores >= target]
    if pilot.scores[-1] >= target:
        first, largest = f"first with {reached[0]:,.0f} labels", pilot.sizes[-1]
        chance = fitted.probability(target, largest)
        again = f"a new pilot is {likelihood(chance)} likely to reach it with {largest:,.0f}"
        if chance >= _SURE:
            return f"{goal} is already reached, {first}."
        if chance > 0.5:
            return f"{goal} is already reached, {first}, but narrowly: {again}."
        return f"{goal} was measured, {first}, but may not hold: {again}."
    lost = f" It was measured with {reached[0]:,.0f} labels, and then lost." if reached.size else ""
    return f"{goal} {_outlook(fitted, target)}.{lost}"
