"""The paper's learning-curve functions (its Table 1). N is a raw count of examples."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Curve:
    formula: str
    # (parameters, sizes) -> accuracies, and -> one row of derivatives a parameter.
    # Both may have a last axis more, for several curves at once.
    value: Callable[[Floats, Floats], Floats]
    gradient: Callable[[Floats, Floats], list[Floats]]
    # Where least squares starts each parameter, and its bound either side of zero.
    start: tuple[float, ...]
    bounds: tuple[float, ...]


def _exp_gradient(p: Floats, n: Floats) -> list[Floats]:
    power = n ** p[1]
    return [power, p[0] * power * np.log(n)]


def _inverse_gradient(p: Floats, n: Floats) -> list[Floats]:
    power = n ** p[2]
    return [-np.ones_like(n), -power, -p[1] * power * np.log(n)]


def _pow4_gradient(p: Floats, n: Floats) -> list[Floats]:
    _, b, c, d = p
    # Descent starts at 0^0. PyTorch, which the authors used, gives the power no gradient there,
    # so b, c and d never move. Nor does it have one at 1^0, which stands in for it.
    base = np.where((b == 0) & (c == 0) & (d == 0), 1, b * n + c)
    power = base**-d
    slope = d * power / base
    return [np.ones_like(n), slope * n, slope, power * np.log(base)]


def summed(*curves: Curve) -> Curve:
    """One function whose parameters are all the curves', fitted together."""
    ends = [*accumulate(len(curve.start) for curve in curves)]
    parts = [(c, slice(end - len(c.start), end)) for c, end in zip(curves, ends, strict=True)]
    return Curve(
        formula="EXP + INVERSE + POW4",
        value=lambda p, n: np.sum([curve.value(p[own], n) for curve, own in parts], axis=0),
        gradient=lambda p, n: [row for curve, own in parts for row in curve.gradient(p[own], n)],
        start=tuple(value for curve in curves for value in curve.start),
        bounds=tuple(bound for curve in curves for bound in curve.bounds),
    )


# Starts and bounds are those of the authors' code. EXP is a power law, despite its name.
EXP = Curve("a * N^b", lambda p, n: p[0] * n ** p[1], _exp_gradient, (0, 0), (7, 7))
INVERSE = Curve(
    "(1 - a) - b * N^c",
    lambda p, n: 1 - p[0] - p[1] * n ** p[2],
    _inverse_gradient,
    (0, 0, 0),
    (7, 7, 7),
)
POW4 = Curve(
    "a - (b * N + c)^-d",
    lambda p, n: p[0] - (p[1] * n + p[2]) ** -p[3],
    _pow4_gradient,
    (1, 1, 1, 1),
    (np.inf,) * 4,
)
CURVES = {"EXP": EXP, "INVERSE": INVERSE, "POW4": POW4, "ENSEMBLE": summed(EXP, INVERSE, POW4)}
