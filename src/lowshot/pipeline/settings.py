"""The whole config. config/config.yaml explains each key."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from lowshot.core.settings import Name, Precision, Seed, Settings
from lowshot.data import settings as data
from lowshot.metavl import settings as metavl
from lowshot.samplesize import settings as samplesize

T = TypeVar("T")

DOWNLOADS = "downloads"  # the folder under results/ that all runs share
CAPTIONS = "captions"  # names the captions' images where a VQA dataset's name would stand


def _without_nulls(entries: Any) -> Any:
    if not isinstance(entries, Mapping):
        return entries
    return {name: entry for name, entry in entries.items() if entry is not None}


# Configs merge and cannot delete, so an entry is dropped by setting it to null.
Entries = Annotated[dict[Name, T], Field(min_length=1), BeforeValidator(_without_nulls)]
Choices = Annotated[list[T], Field(min_length=1), AfterValidator(lambda each: sorted(set(each)))]
Text = Annotated[str, StringConstraints(min_length=1)]
Paper = Literal["metavl", "samplesize"]


class EncoderEntry(metavl.Encoder):
    source: Text


class ModelEntry(Settings):
    label: Text | None = None
    language_model: Name = "base"
    meta_trained: bool = False
    encoder: Name = "main"
    adapters: bool = False
    shots: Choices[NonNegativeInt] | None = None
    # Overrides of `metavl.align` for this model alone.
    align: dict[str, Any] = Field(default={})


class QuestionsEntry(data.Questions):
    label: Text | None = None


class MetaVL(Settings):
    language_models: Entries[Text]
    encoders: Entries[EncoderEntry]
    models: Entries[ModelEntry]
    tasks: data.Tasks
    meta_train: metavl.MetaTrain
    captions: data.Captions
    align: metavl.Align
    datasets: Entries[QuestionsEntry]
    shots: Choices[NonNegativeInt]
    predict: metavl.Predict
    embedder: Text
    scorer: metavl.Scorer
    intervals: metavl.Intervals
    examples: metavl.Examples

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name, model in self.models.items():
            for key, known in (
                ("language_model", self.language_models),
                ("encoder", self.encoders),
            ):
                if getattr(model, key) not in known:
                    raise ValueError(
                        f"models.{name}.{key} is {getattr(model, key)!r}, "
                        f"and {key}s has only {', '.join(known)}"
                    )
        if CAPTIONS in self.datasets:
            raise ValueError(f"a dataset cannot be named {CAPTIONS!r}")
        return self


class TextsEntry(data.Texts):
    label: Text | None = None
    max_tokens: PositiveInt = 100
    descent_rate: PositiveFloat = 0.001


class SampleSize(Settings):
    datasets: Entries[TextsEntry]
    splits: data.TextSplits
    vocabulary_size: Annotated[int, Field(ge=3)]
    lowercase: bool
    percentages: Choices[samplesize.Percent]
    seeds: Choices[Seed]
    classifier: samplesize.Architecture
    training: samplesize.Training
    fit: samplesize.Fit

    @model_validator(mode="after")
    def _percentages_serve_the_fits(self) -> Self:
        fit = self.fit
        if missing := sorted({*fit.sparse_pilot, 100} - {*self.percentages}):
            raise ValueError(
                f"percentages must include 100 and all of fit.sparse_pilot; it lacks {missing}"
            )
        if sum(percent <= fit.pilot_percent for percent in self.percentages) < 2:
            raise ValueError("percentages must have at least two up to fit.pilot_percent")
        if fit.large_pilot_percent <= fit.pilot_percent:
            raise ValueError("fit.large_pilot_percent must be above fit.pilot_percent")
        if max(fit.large_pilot_percent, *fit.sparse_pilot) >= fit.test_from_percent:
            raise ValueError("every pilot must end below fit.test_from_percent")
        return self


class Budget(Settings):
    threads: PositiveInt
    mem_mb: PositiveInt
    runtime: PositiveInt  # minutes
    device_batch_size: PositiveInt


class Compute(Settings):
    precision: Precision
    checkpoint_minutes: PositiveFloat
    meta_train: Budget
    encode_images: Budget
    align: Budget
    predict: Budget
    train_classifier: Budget


class Config(Settings):
    format: Annotated[int, Field(ge=1, le=1)]
    run: Name
    papers: Choices[Paper]
    data_root: Text | None
    mirror: data.Url | None
    generated_data: data.GeneratedData | None
    sources: dict[Name, dict[str, data.Source]]
    metavl: MetaVL
    samplesize: SampleSize
    compute: Compute

    @model_validator(mode="after")
    def _run_is_not_reserved(self) -> Self:
        if self.run in (DOWNLOADS, "README.md"):
            raise ValueError(f"`run` cannot be {self.run!r}: results/{self.run} is taken")
        return self
