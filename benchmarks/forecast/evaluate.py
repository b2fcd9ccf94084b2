"""Scores the forecaster beside its baselines on measured learning curves."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.forecast.baselines import BASELINES, FORMULAS, fit_formula
from benchmarks.forecast.curves import Curve, read_curves, read_folds, read_neural
from benchmarks.forecast.examples import Examples, make_examples
from benchmarks.forecast.m4 import score_m4
from benchmarks.forecast.measures import (
    paired_gain,
    score_baseline,
    score_interval,
    score_probabilities,
    score_rivals,
    score_size,
)
from benchmarks.forecast.training import train_model
from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.model import LEARNT, Model, read_model

_OTHER_SHARES = (0.001, 0.01, 0.025, 0.25, 0.5)

ModelFor = Callable[[Curve], Model]


def held_out(
    curves: Sequence[Curve], group: Callable[[Curve], object], examples: Examples, seed: int
) -> ModelFor:
    """For each curve, a model that was trained and calibrated without its group."""
    models = {
        name: train_model([c for c in curves if group(c) != name], examples, seed)
        for name in set(map(group, curves))
    }
    return lambda curve: models[group(curve)]


def with_tasks(folds: Mapping[str, int], neural: Sequence[Curve]) -> dict[str, int]:
    """Deals each source's tasks into the folds in turn, unless a task has a fold already."""
    names = sorted(set(folds.values()))
    tasks = sorted({(curve.source, curve.family) for curve in neural})
    return {task: names[index % len(names)] for index, (_, task) in enumerate(tasks)} | dict(folds)


def _origin(curve: Curve) -> str:
    """LCDB's releases share datasets and learners, so they are one source."""
    return "lcdb" if curve.source.startswith("lcdb") else curve.source


def _summary(scores: pd.DataFrame) -> pd.Series:
    extra = {"curves": len(scores), "median error": scores["error"].median()}
    return pd.concat([pd.Series(extra), scores.mean()])


def _table(rows: Mapping[str, object]) -> str:
    return str(pd.DataFrame(rows).T.round(2).astype(object).fillna("").to_markdown())


def report(curves: Sequence[Curve], model_for: ModelFor) -> str:
    fits = [(curve, Forecast(curve.pilot, model=model_for(curve))) for curve in curves]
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
    noise = np.array([curve.pilot.noise for curve in curves])
    groups = {
        "with a size task": ours["size"].notna(),
        "text": [curve.source.endswith("-text") for curve in curves],
        "not LCDB": [_origin(curve) != "lcdb" for curve in curves],
        "pilot reaches 500": [curve.pilot.sizes[-1] >= 500 for curve in curves],
        "smoothest third": noise <= np.quantile(noise, 1 / 3),
        "noisiest third": noise >= np.quantile(noise, 2 / 3),
        "with a warning": [bool(fitted.warnings) for _, fitted in fits],
        "without": [not fitted.warnings for _, fitted in fits],
    }
    parts = {name: ours.loc[kept, ["error", "coverage", "width"]] for name, kept in groups.items()}
    for share in _OTHER_SHARES:
        parts[f"pilot up to {share:.1%}"] = pd.DataFrame(
            score_interval(curve, Forecast(pilot, model=model_for(curve)))
            for curve in curves
            if (pilot := curve.up_to(share))
        )
    summaries = {name: _summary(scores) for name, scores in parts.items() if len(scores)}
    chances = {"happened": pd.DataFrame(score_probabilities(*fit) for fit in fits).mean()}
    return "\n\n".join(map(_table, (methods, gains, summaries, chances, score_rivals(fits))))


def by_source(curves: Sequence[Curve], model_for: ModelFor) -> str:
    """Our error, coverage and width, and each formula's error."""

    def score(curve: Curve) -> dict[str, float]:
        return score_interval(curve, Forecast(curve.pilot, model=model_for(curve))) | {
            name: score_baseline(curve, fit_formula(formula, curve.pilot))["error"]
            for name, formula in FORMULAS.items()
        }

    sources = pd.DataFrame(map(score, curves)).groupby(np.array([*map(_origin, curves)]))
    return _table({name: _summary(scores) for name, scores in sources})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path, help="a table of source, curve, size and score")
    parser.add_argument("--neural", type=Path, help="neural models' curves, to learn from too")
    parser.add_argument(
        "--folds",
        type=Path,
        help="a table of family and fold, to cross-validate. Without it --weights are scored, "
        "which is fair only on families that they never saw",
    )
    parser.add_argument("--m4", type=Path, help="the M4 benchmark, to score --weights on")
    parser.add_argument("--weights", type=Path, default=LEARNT, help="by default, the shipped ones")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    public, model = read_curves(arguments.curves), read_model(arguments.weights)
    neural = read_neural(arguments.neural) if arguments.neural else []
    curves, seed = public + neural, arguments.seed
    if arguments.folds:
        folds = with_tasks(read_folds(arguments.folds), neural)
        examples = make_examples(curves, seed)
        without_fold = held_out(curves, lambda curve: folds[curve.family], examples, seed)
        print(report(public, without_fold))
        print("\nWithout each fold:", by_source(curves, without_fold), sep="\n\n", flush=True)
        if len(set(map(_origin, curves))) > 1:
            without_source = held_out(curves, _origin, examples, seed)
            print("\nWithout each source:", by_source(curves, without_source), sep="\n\n")
    else:
        print(report(public, lambda _: model), by_source(curves, lambda _: model), sep="\n\n")
    if arguments.m4:
        print("\nM4:", score_m4(arguments.m4, model).round(4).to_markdown(), sep="\n\n")


if __name__ == "__main__":
    main()
