"""The scaling-law benchmark of Alabdulmohsin, Neyshabur and Zhai (2022). Never tune on it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.forecast.baselines import FORMULAS, fit_formula
from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.model import Model
from lowshot.forecaster.pilot import Floats, Pilot

# The other domains have error rates.
_LOSS_DOMAINS = ("LM", "NMT")


def _score(rows: pd.DataFrame, is_loss: bool, model: Model) -> Iterator[tuple[str, float]]:
    def losses_of(scores: Floats) -> Floats:
        return 1 / scores - 1 if is_loss else 1 - scores

    known, later = rows[rows["pilot"] == 1], rows[rows["pilot"] == 0]
    means = known.groupby("size")["loss"].mean()
    scores = 1 / (1 + means) if is_loss else 1 - means
    pilot = Pilot(means.index.to_numpy(float), scores.to_numpy(), is_loss)
    sizes, truth = later["size"].to_numpy(float), later["loss"].to_numpy()
    ours = Forecast(pilot, model=model).columns(sizes)
    forecasts = {name: fit_formula(formula, pilot)(sizes) for name, formula in FORMULAS.items()}
    for name, forecast in ({"lowshot": ours["score"]} | forecasts).items():
        yield name, float(np.sqrt(np.mean(np.log(losses_of(forecast) / truth) ** 2)))
    low, high = losses_of(ours["high"]), losses_of(ours["low"])
    yield "coverage", 100 * float(np.mean((low <= truth) & (truth <= high)))
    yield "width", 100 * float(np.mean(high - low))


def score_m4(path: Path, model: Model) -> pd.DataFrame:
    """For each domain, the root mean squared error of log loss, averaged over its curves."""
    curves = pd.read_csv(path).groupby(["domain", "task", "model"])
    by_domain = pd.DataFrame(
        {"domain": domain} | dict(_score(rows, domain in _LOSS_DOMAINS, model))
        for (domain, _, _), rows in curves
    ).groupby("domain")
    return pd.concat([by_domain.size().rename("curves"), by_domain.mean()], axis=1)
