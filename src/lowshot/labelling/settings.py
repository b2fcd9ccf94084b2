"""Settings of the stages behind the target `forecast`. config/config.yaml explains each."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from lowshot.core.settings import Seed, Settings, Share, added_setting
from lowshot.samplesize.settings import ClassifierRun, Tokenize

__fingerprinted__ = False


class LabelColumns(Settings):
    # Names for the columns of a file that has no header.
    columns: list[str] | None = None
    text_columns: list[str] = Field(default=["text"], min_length=1)
    label_column: str = "label"
    # The labels that mean "not labelled", in place of those that tools usually write.
    missing_labels: list[str] | None = added_setting(None)

    @model_validator(mode="after")
    def _the_label_is_no_text(self) -> Self:
        if self.label_column.casefold() in map(str.casefold, self.text_columns):
            raise ValueError("label_column is among text_columns, which gives the answer away")
        return self


class TestSplit(Settings):
    share: Annotated[float, Field(ge=0.05, le=0.5)]
    max_rows: Annotated[int, Field(ge=10)]
    seed: Seed


class Sizes(Settings):
    count: Annotated[int, Field(ge=3, le=50)]
    smallest: Annotated[int, Field(ge=2)]


class Folds(Settings):
    """Of cross-validation."""

    count: Annotated[int, Field(ge=2)]
    max_tested: PositiveInt  # folds
    max_rows: PositiveInt  # no further fold is tested once this many rows are


class OneSize(Settings):
    sizes: Sizes
    step: PositiveInt  # which of the sizes, from 1
    seed: Seed
    max_tokens: PositiveInt
    fold: int = added_setting(0)
    folds: Folds | None = added_setting(None)  # which the first fold does not depend on


class AllSizes(Settings):
    sizes: Sizes
    seeds: list[Seed]
    folds: Folds


class Linear(Settings):
    inverse_penalty: PositiveFloat
    balance_classes: bool


class LinearJob(Linear, AllSizes):
    pass


class FineTuning(Settings):
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    epochs: PositiveInt
    min_steps: PositiveInt


class EncoderJob(OneSize, FineTuning):
    pass


class ScratchJob(OneSize, ClassifierRun, Tokenize):
    validation_share: Share


class ForecastQuestions(Settings):
    metric: Literal["accuracy", "macro_f1"] = "accuracy"
    target: Share | None = None
    at: list[Annotated[int, Field(ge=1, le=10**12)]] = Field(default=[])
    price: PositiveFloat | None = None
    budget: PositiveFloat | None = None
    worth: PositiveFloat | None = None

    @model_validator(mode="after")
    def _money_needs_a_price(self) -> Self:
        if (self.budget or self.worth) and not self.price:
            raise ValueError("budget and worth need the price of one label too")
        return self
