import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowshot.core.errors import LowshotError
from lowshot.forecaster.wording import on_target
from lowshot.samplesize.forecast import forecast

SIZES = 100 * 2 ** np.arange(6)
RISING = [0.60, 0.68, 0.74, 0.79, 0.82, 0.84]

shares = st.floats(0, 1) | st.sampled_from([0.0, 0.5, 1.0])
counts = st.integers(1, 40) | st.integers(1, 10**7) | st.integers(1, 10**15)
pilots = st.lists(st.tuples(counts, shares), min_size=2, max_size=12).filter(
    lambda runs: len({size for size, _ in runs}) > 1
)


def fit(runs, chance=None):
    return forecast(*zip(*runs, strict=True), chance=chance)


@pytest.mark.parametrize("sizes", [SIZES, 200 * np.arange(1, 11)])
@pytest.mark.parametrize(
    ("top", "scale", "power"), [(0.9, 2, 0.5), (0.95, 1.5, 0.3), (0.85, 20, 0.9)]
)
def test_a_power_law_is_followed(sizes, top, scale, power):
    fitted = forecast(sizes, top - scale * sizes**-power)
    found = fitted.at(sizes[-1] * np.array([0.25, 1, 2, 10]))
    truth = top - scale * found["size"] ** -power
    assert found["score"].to_numpy() == pytest.approx(truth, abs=0.02)
    assert truth.between(found["low"], found["high"]).all()
    assert fitted.warnings == []


def test_the_table_keeps_the_order_asked_for():
    found = forecast(pd.Series(SIZES), RISING).at([50_000, 10_000])
    assert list(found) == ["size", "score", "low", "high"]
    assert found["size"].tolist() == [50_000, 10_000]


@given(pilots, st.none() | shares)
def test_any_pilot_gives_ordered_bounds_that_never_fall(runs, chance):
    fitted = fit(runs, chance)
    sizes = np.sort([*np.geomspace(1, 1e15, 300), *(size for size, _ in runs)])
    table = fitted.at(sizes)[["low", "score", "high"]].to_numpy()
    assert ((table >= 0) & (table <= 1)).all()
    assert min(np.diff(table, axis=0).min(), np.diff(table, axis=1).min()) >= -1e-12
    assert all(warning.endswith(".") for warning in fitted.warnings)


@given(pilots, shares)
def test_the_answers_agree_with_each_other(runs, target):
    fitted = fit(runs)
    needed = fitted.size_for(target)
    for size, column, chance in (
        (needed.low, "high", 0.05),
        (needed.size, "score", 0.5),
        (needed.high, "low", 0.95),
    ):
        if size is not None:
            assert fitted.columns(size)[column] >= target
            assert fitted.probability(target, size) >= chance - 1e-9
        if size != 1:
            short = size - 1 if size else 10**15
            assert fitted.columns(short)[column] < target
            assert fitted.probability(target, short) <= chance + 1e-9
    largest = max(size for size, _ in runs)
    now, then = fitted.columns([largest, min(largest + 1_000, 10**15)])["score"]
    assert fitted.gain(1_000) == pytest.approx(then - now, abs=1e-9)


@given(pilots, st.randoms())
def test_the_order_of_the_runs_does_not_matter(runs, random):
    shuffled = random.sample(runs, len(runs))
    assert fit(shuffled).at([50, 10**6]).equals(fit(runs).at([50, 10**6]))


def test_seeds_are_averaged():
    twice = forecast([*SIZES, *SIZES], [*np.add(RISING, 0.01), *np.subtract(RISING, 0.01)])
    pd.testing.assert_frame_equal(twice.at(10_000), forecast(SIZES, RISING).at(10_000))


def test_a_saturated_curve_puts_a_high_target_out_of_reach():
    fitted = forecast(SIZES, [0.6, 0.75, 0.79, 0.8, 0.8, 0.8])
    assert fitted.size_for(0.95).size is None
    assert fitted.probability(0.95, 32_000) < 0.02
    assert 100 < fitted.size_for(0.7).size < 200


def test_a_perfect_score_is_not_promised():
    fitted = forecast(SIZES, [0.92, 0.96, 0.98, 0.99, 0.995, 0.998])
    assert fitted.size_for(1).size is None
    assert "out of reach" in on_target(fitted, 1)


@given(pilots, shares)
def test_a_target_is_called_reached_only_if_that_is_likely(runs, target):
    fitted = fit(runs)
    if "already reached" in on_target(fitted, target):
        assert fitted.probability(target, 2 * min(fitted.pilot.sizes[-1], 5e14)) > 0.5


def test_a_wide_gap_between_sizes_is_named():
    warnings = forecast([10, 20, 40, 80, 50_000], [0.3, 0.4, 0.5, 0.6, 0.9]).warnings
    assert "between 80 and 50,000 labels" in warnings[0]


def test_the_backtest_forecasts_the_larger_sizes_from_the_smaller_alone():
    tried = forecast(SIZES, RISING).backtest
    expected = forecast(SIZES[:4], RISING[:4]).at(SIZES[4:])["score"]
    assert (tried["fitted_up_to"], tried["held_out"]) == (800, 2)
    assert tried["error"] == pytest.approx((expected - RISING[4:]).abs().mean())
    assert tried["last_value_error"] == pytest.approx((0.03 + 0.05) / 2)
    assert forecast(SIZES[:2], RISING[:2]).backtest is None


@pytest.mark.parametrize(
    ("scores", "chance", "words"),
    [
        (RISING[:2], None, "too short"),
        ([0.25, 0.24, 0.26, 0.25, 0.25, 0.26], 0.25, "is still at chance ("),
        ([0.5] * 6, None, "flat: the model is still at chance, or"),
        ([0.9] * 6, 0.5, "flat: the model has stopped"),
        ([0.9, 0.8, 0.7, 0.6, 0.5, 0.4], 0.5, "falls with size"),
        (RISING[::-1], None, "falls with size"),
        ([0.5, 0.7, 0.55, 0.8, 0.65, 0.85], None, "noisy"),
        ([0.5, 0.6, 0.7, 0.8, 0.8, 0.78], None, "backtest missed"),
        ([0.3, 0.35, 0.4, 0.45, 0.8, 0.95], None, "points. Go by the interval"),
        ([0.34, 0.33, 0.34, 0.8, 0.83, 0.84], None, "jumps by 46 points between 400 and 800"),
        ([1.0] * 6, None, "starts at 100.0%"),
    ],
)
def test_a_doubtful_pilot_is_named(scores, chance, words):
    assert words in " ".join(forecast(SIZES[: len(scores)], scores, chance=chance).warnings)


@pytest.mark.parametrize(
    ("sizes", "scores", "message"),
    [
        ([], [], "too short"),
        ([10, 10], [0.5, 0.6], "too short"),
        ([10, 20], [0.5], "2 sizes and 1 scores"),
        ([0, 20], [0.5, 0.6], "size must be from 1"),
        ([10, 20], [50, 60], "score must be from 0 to 1, not 50"),
        ([10, 20], [0.5, float("nan")], "not nan"),
        ([10, "many"], [0.5, 0.6], "must be a number"),
    ],
)
def test_a_bad_pilot_is_refused(sizes, scores, message):
    with pytest.raises(LowshotError, match=message):
        forecast(sizes, scores)
