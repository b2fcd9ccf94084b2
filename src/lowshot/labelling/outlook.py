"""From the scores measured on a user's labels to the forecast beyond them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from lowshot.core.files import Json
from lowshot.forecaster.answers import forecast
from lowshot.forecaster.wording import on_target
from lowshot.labelling.settings import ForecastQuestions

# Where the forecast is always given, in multiples of the labels at hand.
_MULTIPLES = (2, 5, 10)
_MORE_LABELS = 1_000
_Z_90, _LARGE_MARGIN = 1.645, 0.02


def chance_score(metric: str, test_counts: Sequence[int]) -> float:
    """The best score without reading: of the commonest class, or of guessing by frequency."""
    if metric == "accuracy":
        return max(test_counts) / sum(test_counts)
    return 1 / sum(count > 0 for count in test_counts)


def _on_test_set(summary: Json, score: float) -> Iterator[str]:
    """All sizes share one test set, so its luck shifts the whole curve."""
    rows = sum(each["test"] for each in summary["classes"])
    share = (score * rows + 2) / (rows + 4)  # Agresti and Coull's, which is never 0 or 1
    margin = _Z_90 * math.sqrt(share * (1 - share) / (rows + 4))
    if margin > _LARGE_MARGIN:
        yield (
            f"Only {rows:,} test rows: every score may be off by about {100 * margin:.0f} points "
            "more than its interval shows."
        )


def outlook(questions: ForecastQuestions, summary: Json, runs: Sequence[Json]) -> Json:
    """`summary` is from `prepare_labels`, and `runs` from a classifier's stage."""
    # With few labels, two steps can round to one size. That is one measurement.
    measured = [run for _, run in sorted({(r["size"], r["seed"]): r for r in runs}.items())]
    sizes, scores = ([run[name] for run in measured] for name in ("size", questions.metric))
    chance = chance_score(questions.metric, [each["test"] for each in summary["classes"]])
    fitted = forecast(sizes, scores, chance=chance)
    wanted = sorted({*questions.at, *(multiple * sizes[-1] for multiple in _MULTIPLES)})
    at, target = fitted.columns(wanted), questions.target
    forecasts = [
        {
            "size": size,
            **{name: float(at[name][index]) for name in ("score", "low", "high")},
            "probability": fitted.probability(target, size) if target else None,
        }
        for index, size in enumerate(wanted)
    ]
    curve = fitted.columns(np.geomspace(sizes[-1], wanted[-1], 50))
    return {
        "metric": questions.metric,
        "chance": chance,
        "data": summary,
        "measured": measured,
        "forecasts": forecasts,
        "target": {"score": target, **asdict(fitted.size_for(target))} if target else None,
        "on_target": on_target(fitted, target) if target else None,
        "gain": {"labels": _MORE_LABELS, "score": fitted.gain(_MORE_LABELS)},
        "backtest": fitted.backtest,
        "warnings": [*fitted.warnings, *_on_test_set(summary, fitted.pilot.scores[-1])],
        "curve": {name: values.tolist() for name, values in curve.items()},
    }
