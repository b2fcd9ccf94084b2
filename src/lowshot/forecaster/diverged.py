"""Finding the runs whose training failed, though they gave a score."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_high, median_low
from typing import NamedTuple

# Differences in shares.
_BELOW_ITS_PEERS, _BELOW_A_SMALLER_SIZE = 0.15, 0.1
_SPREADS = 6  # times the median distance between a size's runs and their median


class Outlier(NamedTuple):
    run: int  # its place among the scores
    usual: float
    # Whether both its own size and a smaller one speak against it. Where a model first starts to
    # learn, some seeds do and some do not, and that is the curve's true shape.
    diverged: bool


def outliers(sizes: Sequence[float], scores: Sequence[float]) -> Iterator[Outlier]:
    runs: dict[float, list[int]] = defaultdict(list)
    for run, size in enumerate(sizes):
        runs[size].append(run)
    groups = [runs[size] for size in sorted(runs)]
    usual = [median_high(scores[run] for run in group) for group in groups]
    for at, group in enumerate(groups):
        if len(group) == 1:
            around = min(usual[at - 1 : at + 2 : 2]) if at else 0
            is_last = at == len(groups) - 1  # on which a forecast leans most
            if around - usual[at] > (_BELOW_A_SMALLER_SIZE if is_last else _BELOW_ITS_PEERS):
                yield Outlier(group[0], around, diverged=False)
            continue
        spread = median_low(abs(scores[run] - usual[at]) for run in group)
        for run in group:
            if usual[at] - scores[run] > max(_BELOW_ITS_PEERS, _SPREADS * spread):
                fell = at > 0 and usual[at - 1] - scores[run] > _BELOW_A_SMALLER_SIZE
                yield Outlier(run, usual[at], diverged=fell)
