"""The measured learning curves that the forecaster learns from and is scored on."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lowshot.forecaster.pilot import Floats, Pilot

# Shares of a curve's largest size, as in Chang et al. (2023). A loss is scored at that size alone.
PILOT_UP_TO, SCORED_FROM = 0.1, 0.55
# Neural models' curves are few.
_NEURAL_WEIGHT = 2


@dataclass(frozen=True)
class Curve:
    name: str  # family/dataset/model
    source: str
    sizes: Floats
    scores: Floats  # the mean over seeds
    is_loss: bool = False  # as in a Pilot
    weight: float = 1  # in training

    @property
    def key(self) -> str:
        return f"{self.source}/{self.name}"

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    def up_to(self, share: float) -> Pilot | None:
        kept = self.sizes <= share * self.sizes[-1]
        return Pilot(self.sizes[kept], self.scores[kept], self.is_loss) if kept.sum() > 1 else None

    @property
    def pilot(self) -> Pilot:
        if pilot := self.up_to(PILOT_UP_TO):
            return pilot
        raise ValueError(f"{self.name} needs two sizes up to {PILOT_UP_TO:.0%} of its largest")

    @property
    def scored(self) -> tuple[Floats, Floats]:
        kept = self.sizes >= (1 if self.is_loss else SCORED_FROM) * self.sizes[-1]
        return self.sizes[kept], self.scores[kept]


def read_curves(path: Path) -> list[Curve]:
    """From a table with the columns source, curve, size and score."""
    means = pd.read_csv(path).groupby(["source", "curve", "size"], as_index=False)["score"].mean()
    return [
        Curve(name, source, rows["size"].to_numpy(float), rows["score"].to_numpy(float))
        for (source, name), rows in means.groupby(["source", "curve"])
    ]


def read_neural(path: Path) -> list[Curve]:
    """From a table with the columns source, task, model, lower_is_better, size and score.

    A score that is better if lower is a loss. A task's family is its name without `_zeroshot`.
    """
    table, curves = pd.read_csv(path).sort_values("size"), []
    for key, rows in table.groupby(["source", "task", "model", "lower_is_better"]):
        source, task, model, is_loss = key
        name = f"{task.removesuffix('_zeroshot')}/{task}/{model}"
        sizes, values = rows["size"].to_numpy(float), rows["score"].to_numpy(float)
        scores = 1 / (1 + values) if is_loss else values
        curves.append(Curve(name, source, sizes, scores, is_loss, _NEURAL_WEIGHT))
    return curves


def read_folds(path: Path) -> dict[str, int]:
    """From a table with the columns family and fold."""
    return dict(pd.read_csv(path, dtype={"family": str})[["family", "fold"]].to_numpy())
