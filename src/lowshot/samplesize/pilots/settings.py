"""Settings of the stages behind the target `forecast`. config/config.yaml explains each."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from lowshot.core.settings import Seed, Settings, Share
from lowshot.samplesize.settings import ClassifierRun, Tokenize


class Sizes(Settings):
    count: Annotated[int, Field(ge=3, le=50)]
    smallest: Annotated[int, Field(ge=2)]


class OneSize(Settings):
    sizes: Sizes
    step: PositiveInt  # which of the sizes, from 1
    seed: Seed
    max_tokens: PositiveInt


class Linear(Settings):
    inverse_penalty: PositiveFloat
    balance_classes: bool


class LinearJob(Linear):
    sizes: Sizes
    seeds: list[Seed]


class FineTuning(Settings):
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    epochs: PositiveInt
    min_steps: PositiveInt


class EncoderJob(OneSize, FineTuning):
    pass


class ScratchJob(OneSize, ClassifierRun, Tokenize):
    validation_share: Share


class Questions(Settings):
    metric: Literal["accuracy", "macro_f1"] = "accuracy"
    target: Share | None = None
    at: list[Annotated[int, Field(ge=1, le=10**12)]] = Field(default=[])
