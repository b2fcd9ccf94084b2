"""Scores the forecaster beside its baselines on measured learning curves."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.forecast.baselines import BASELINES
from benchmarks.forecast.curves import Curve, read_curves, read_folds
from benchmarks.forecast.examples import make_examples
from benchmarks.forecast.measures import (
    paired_gain,
    score_baseline,
    score_interval,
    score_probabilities,
    score_size,
)
from benchmarks.forecast.training import train_model
from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.model import Model, read_model

_OTHER_SHARES = (0.001, 0.01, 0.025, 0.25, 0.5)


def cross_validated(
    curves: Sequence[Curve], folds: Mapping[str, int], seed: int
) -> dict[str, Model]:
    """For each family, a model that was trained and calibrated without its fold."""
    examples = make_examples(curves, seed)
    models = {
        fold: train_model([c for c in curves if folds[c.family] != fold], examples, seed)
        for fold in set(folds.values())
    }
    return {family: models[fold] for family, fold in folds.items()}


def _summary(scores: pd.DataFrame) -> pd.Series:
    extra = {"curves": len(scores), "median error": scores["error"].median()}
    return pd.concat([pd.Series(extra), scores.mean()])


def _table(rows: Mapping[str, object]) -> str:
    return str(pd.DataFrame(rows).T.round(2).astype(object).fillna("").to_markdown())


def report(curves: Sequence[Curve], models: Mapping[str, Model]) -> str:
    fits = [(curve, Forecast(curve.pilot, model=models[curve.family])) for curve in curves]
    ours = pd.DataFrame(score_interval(*fit) | score_size(*fit) for fit in fits)
    baselines = {
        name: pd.DataFrame(map(score_baseline, curves, fit([curve.pilot for curve in curves])))
        for name, fit in BASELINES.items()
    }
    methods = {name: _summary(scores) for name, scores in ({"lowshot": ours} | baselines).items()}
    families = [curve.family for curve in curves]
    gains = {
        name: paired_gain(scores["error"] - ours["error"], families)
        for name, scores in baselines.items()
    }
    groups = {
        "text": [curve.source.endswith("-text") for curve in curves],
        "not LCDB": [not curve.source.startswith("lcdb") for curve in curves],
        "pilot reaches 500": [curve.pilot.sizes[-1] >= 500 for curve in curves],
        "with a warning": [bool(fitted.warnings) for _, fitted in fits],
        "without": [not fitted.warnings for _, fitted in fits],
    }
    parts = {name: ours.loc[kept, ["error", "coverage", "width"]] for name, kept in groups.items()}
    for share in _OTHER_SHARES:
        parts[f"pilot up to {share:.1%}"] = pd.DataFrame(
            score_interval(curve, Forecast(pilot, model=models[curve.family]))
            for curve in curves
            if (pilot := curve.up_to(share))
        )
    summaries = {name: _summary(scores) for name, scores in parts.items() if len(scores)}
    chances = {"happened": pd.DataFrame(score_probabilities(*fit) for fit in fits).mean()}
    return "\n\n".join(map(_table, (methods, gains, summaries, chances)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path, help="a table of source, curve, size and score")
    parser.add_argument(
        "--folds",
        type=Path,
        help="a table of family and fold, to cross-validate. Without it the shipped model is "
        "scored, which is fair only on families that it never saw",
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    curves = read_curves(arguments.curves)
    if arguments.folds:
        models = cross_validated(curves, read_folds(arguments.folds), arguments.seed)
    else:
        models = {curve.family: read_model() for curve in curves}
    print(report(curves, models))


if __name__ == "__main__":
    main()
