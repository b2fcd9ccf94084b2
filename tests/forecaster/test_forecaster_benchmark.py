import numpy as np
import pandas as pd
import pytest

from benchmarks.forecast.baselines import BASELINES
from benchmarks.forecast.curves import Curve, read_curves
from benchmarks.forecast.examples import make_examples
from benchmarks.forecast.measures import paired_gain, score_baseline, score_interval
from benchmarks.forecast.rebuild import write_model
from benchmarks.forecast.training import train_model
from lowshot.forecaster.model import read_model
from lowshot.samplesize.forecast import Forecast


@pytest.fixture(scope="module")
def curves(shared):
    return read_curves(shared / "cases" / "curves" / "public.csv.gz")


def power_laws(count):
    random, sizes = np.random.default_rng(0), 16 * 2 ** np.arange(0, 9, 0.5)
    shapes = random.uniform([0.6, 0.1, 0.3], [0.95, 0.4, 0.6], (count, 3))
    return [
        Curve(f"{index}/d/m", "made", sizes, top - gap * (sizes / 16) ** -power)
        for index, (top, gap, power) in enumerate(shapes)
    ]


@pytest.mark.parametrize(
    ("name", "mean", "median"),
    [("last value", 9.93, 5.14), ("bounded INVERSE", 5.75, 2.25), ("damped slope", 5.58, 2.26)],
)
def test_the_baselines_score_as_another_implementation_did(curves, name, mean, median):
    found = pd.DataFrame(map(score_baseline, curves, BASELINES[name]([c.pilot for c in curves])))
    assert found["error"].mean() == pytest.approx(mean, abs=0.005)
    assert found["error"].median() == pytest.approx(median, abs=0.05)
    assert found["size"].count() == 634


def test_the_shipped_weights_fit_the_code(curves):
    """It learnt from these curves, so it must do at least as well here as on unseen ones."""
    found = pd.DataFrame(score_interval(c, Forecast(c.pilot)) for c in curves).mean()
    assert found["error"] < 5
    assert 88 < found["coverage"] < 95


def test_training_learns_from_its_own_families_alone_and_survives_saving(tmp_path):
    curves = power_laws(50)
    seen, unseen = curves[:40], curves[40:]
    examples = make_examples(curves, seed=0, count=10)
    # Any use of the unseen families would turn the weights into NaN.
    held_out = np.isin(examples.families, [curve.family for curve in unseen])
    examples.features[held_out] = examples.outcomes[held_out] = np.nan
    write_model(tmp_path / "model.json", train_model(seen, examples, seed=0, steps=80), {})
    model = read_model(tmp_path / "model.json")
    errors = [score_interval(c, Forecast(c.pilot, model=model))["error"] for c in unseen]
    stale = [100 * np.mean(c.scored[1] - c.pilot.scores[-1]) for c in unseen]
    assert np.mean(errors) < np.mean(stale) / 3


def test_a_gain_in_one_large_family_is_not_evidence():
    found = paired_gain([1.0] * 90 + [-0.1] * 10, ["large"] * 90 + [*"abcdefghij"])
    assert found["gain"] == pytest.approx(0.89)
    assert found["low"] < 0
    assert found["families won"] == 1
