"""What a target takes, in words."""

from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.cautions import at_chance
from lowshot.forecaster.pilot import MAX_SIZE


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
        verdict = "out of reach" if needed.low is None else "probably out of reach"
        ever = likelihood(fitted.probability(target, MAX_SIZE))
        return f"is {verdict}: even with endless labels, {ever} likely"
    if needed.size <= largest:
        return "is within the noise of the pilot's last score"
    low = _about(max(needed.low or 0, largest))
    span = f"{low} to {_about(needed.high)}" if needed.high else f"from {low}, and perhaps never"
    return f"needs about {_about(needed.size)} labels in all (90% range: {span})"


def on_target(fitted: Forecast, target: float) -> str:
    pilot, goal = fitted.pilot, f"The target of {100 * target:g}%"
    reached = pilot.sizes[pilot.scores >= target]
    if pilot.scores[-1] >= target:
        return f"{goal} is already reached, first with {reached[0]:,.0f} labels."
    lost = f" It was measured with {reached[0]:,.0f} labels, and then lost." if reached.size else ""
    return f"{goal} {_outlook(fitted, target)}.{lost}"
