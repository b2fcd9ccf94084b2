"""Training the forecaster's networks and calibrating their quantiles."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.forecast.curves import Curve
from benchmarks.forecast.examples import Examples
from lowshot.forecaster.fan import AHEAD, LEVELS
from lowshot.forecaster.features import MARGIN
from lowshot.forecaster.model import (
    FEATURE_LIMIT,
    KNOTS,
    RAW_LEVELS,
    RISES,
    UNIT,
    Model,
    Network,
)
from lowshot.forecaster.pilot import Floats

STEPS = 1_000
_NETWORKS = 5
_WIDTH, _BATCH, _RATE, _WEIGHT_DECAY = 32, 256, 7e-3, 0.4
# A pilot's loss grows like a logarithm above this, so that a few wild curves do not rule.
_LARGE_LOSS = 0.3
_CALIBRATION_SHARES = (0.05, 0.1, 0.2)
_DIGITS = 4


def _tensor(values: object) -> Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def _starting_outputs() -> Tensor:
    """Added to the last layer: ordered quantiles with fading slopes, which weight decay keeps."""
    order = np.linspace(-1, 1, len(RAW_LEVELS))[:, None]
    return _tensor(np.hstack([2.5 * order, 1.9 * order - 0.5 - np.array(KNOTS) / 4])).flatten()


def _loss(outputs: Tensor, levels: Tensor, rises: Tensor, outcomes: Tensor) -> Tensor:
    """(pilots,): the pinball loss of what `Model.raw_quantiles` makes of a network's outputs."""
    outputs = outputs.view(len(outputs), len(RAW_LEVELS), -1)
    gains = outputs[..., :1] + nn.functional.softplus(outputs[..., 1:]) @ rises
    scores = torch.sigmoid(levels[:, None, None] + UNIT * gains) * (1 + 2 * MARGIN) - MARGIN
    misses, quantile = outcomes[:, None] - scores, _tensor(RAW_LEVELS)[:, None]
    pinball = torch.maximum(quantile * misses, (quantile - 1) * misses).mean(dim=2).sum(dim=1)
    return torch.log1p(pinball / _LARGE_LOSS)


def _train(examples: Examples, centre: Floats, spread: Floats, seed: int, steps: int) -> Network:
    torch.manual_seed(seed)
    inputs = _tensor((examples.features - centre) / spread).clamp(-FEATURE_LIMIT, FEATURE_LIMIT)
    levels, outcomes = _tensor(examples.levels), _tensor(examples.outcomes)
    rises = _tensor(np.stack([np.interp(examples.horizons, AHEAD, rise) for rise in RISES], axis=1))
    # Curves of one family are alike, so a large family counts less than its curves would.
    counts = Counter(examples.families)
    weights = _tensor([counts[family] ** -0.25 for family in examples.families])
    start = _starting_outputs()
    layers = [
        nn.Linear(len(centre), _WIDTH),
        nn.Linear(_WIDTH, _WIDTH),
        nn.Linear(_WIDTH, len(start)),
    ]
    network = nn.Sequential(layers[0], nn.SiLU(), layers[1], nn.SiLU(), layers[2])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, steps, pct_start=0.1)
    for batch in torch.randint(len(inputs), (steps, _BATCH)):
        losses = _loss(network(inputs[batch]) + start, levels[batch], rises[batch], outcomes[batch])
        optimizer.zero_grad()
        (losses @ weights[batch]).backward()
        optimizer.step()
        schedule.step()
    layers[-1].bias.data += start
    joined = (torch.vstack([layer.weight.T, layer.bias]).detach().double() for layer in layers)
    return [layer.numpy().round(_DIGITS) for layer in joined]


def _ranks(model: Model, curves: Sequence[Curve]) -> Iterator[tuple[float, float]]:
    """The fractional row of RAW_LEVELS at which each real outcome fell, and its weight."""
    for curve in curves:
        sizes, scores = curve.scored
        for pilot in filter(None, map(curve.up_to, _CALIBRATION_SHARES)):
            horizons = np.log2(sizes / pilot.sizes[-1])
            raw = np.array([np.interp(horizons, AHEAD, row) for row in model.raw_quantiles(pilot)])
            for quantiles, score in zip(raw.T, scores, strict=True):
                yield float(np.interp(score, quantiles, range(len(RAW_LEVELS)))), 1 / len(sizes)


def _parts(curves: Sequence[Curve]) -> list[list[str]]:
    """The families, dealt into parts of about equally many curves."""
    counts = Counter(curve.family for curve in curves)
    parts: list[list[str]] = [[] for _ in range(_NETWORKS)]
    for family, _ in counts.most_common():
        min(parts, key=lambda part: sum(counts[name] for name in part)).append(family)
    return parts


def train_model(
    curves: Sequence[Curve], examples: Examples, seed: int, steps: int = STEPS
) -> Model:
    """Uses only the examples of `curves`' families.

    Each network leaves one part of the families out, and its misses there set the calibration.
    """
    families = {curve.family for curve in curves}
    features = examples.of(sorted(families)).features
    centre, spread = features.mean(axis=0).round(_DIGITS), features.std(axis=0).round(_DIGITS)
    networks, ranks = [], list[tuple[float, float]]()
    for index, part in enumerate(_parts(curves)):
        seen = examples.of(sorted(families.difference(part)))
        networks.append(_train(seen, centre, spread, _NETWORKS * seed + index, steps))
        alone = Model(centre, spread, networks[-1:], rows=np.empty(0))
        ranks += _ranks(alone, [curve for curve in curves if curve.family in part])
    found, weights = np.array(ranks).T
    rows = np.quantile(found, LEVELS, weights=weights, method="inverted_cdf")
    return Model(centre, spread, networks, rows.round(_DIGITS))
