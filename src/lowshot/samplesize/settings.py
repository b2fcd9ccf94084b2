"""Settings of the sample-size stages. config/config.yaml explains each."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from lowshot.core.settings import Name, Rate, Seed, Settings, Share

__fingerprinted__ = False

Percent = Annotated[float, Field(ge=0.001, le=100)]


class Texts(Settings):
    folder: Name
    train: Name = "train"
    test: Name = "test"
    # Names for the columns of a file that has no header.
    columns: list[str] | None = None
    text_columns: list[str] = Field(default=["text"], min_length=1)
    label_column: str = "label"


class TextSplits(Settings):
    train_rows: PositiveInt | None
    test_rows: PositiveInt | None
    pool_share: Annotated[Share, Field(lt=1)]
    validation_rows: PositiveInt
    seed: Seed


class Tokenize(Settings):
    max_tokens: PositiveInt
    vocabulary_size: Annotated[int, Field(ge=3)]
    lowercase: bool


class Architecture(Settings):
    variant: Literal["standard", "authors"] = "standard"
    width: PositiveInt
    feed_forward: PositiveInt
    layers: PositiveInt
    heads: PositiveInt
    dropout: Rate

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


class Training(Settings):
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    max_epochs: PositiveInt
    patience: PositiveInt | None
    keep: Literal["best", "last"]
    nested_subsets: bool


class ClassifierRun(Settings):
    classifier: Architecture
    training: Training
    seed: Seed


class ClassifierJob(ClassifierRun):
    percent: Percent


class Fit(Settings):
    pilot_percent: Percent
    large_pilot_percent: Percent
    sparse_pilot: Annotated[list[Percent], Field(min_length=2)]
    test_from_percent: Percent
    descent_steps: PositiveInt
    max_evaluations: PositiveInt
    alpha: PositiveFloat
    other_alphas: list[PositiveFloat]


class FitJob(Fit):
    dataset: str
    descent_rate: PositiveFloat
