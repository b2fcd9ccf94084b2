"""Settings of the MetaVL stages. config/config.yaml explains each."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from lowshot.core.settings import Rate, Seed, Settings, Share

__fingerprinted__ = False

Scorer = Literal["authors", "matched", "vqa"]
Selector = Literal["random", "shared", "similar"]
Control = Literal["no_image", "other_image", "shuffled_answers"]


class EpisodeShape(Settings):
    demonstrations: NonNegativeInt
    max_example_tokens: Annotated[int, Field(ge=8)]
    max_sequence_tokens: PositiveInt

    @model_validator(mode="after")
    def _an_example_fits(self) -> Self:
        if self.max_sequence_tokens < self.max_example_tokens:
            raise ValueError("max_sequence_tokens must be at least max_example_tokens")
        return self


class MetaTrain(EpisodeShape):
    task_sampling: Literal["by_size", "uniform"]
    steps: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    betas: tuple[Rate, Rate]
    clip_norm: PositiveFloat | None
    seed: Seed


class EvalTextJob(EpisodeShape):
    language_model: str
    meta_trained: bool


class EncoderSettings(Settings):
    library: Literal["open_clip", "timm"]
    image_size: Annotated[int, Field(ge=16)]
    grid: PositiveInt | None = None
    trainable: bool = True


class Prefix(Settings):
    dropout: Rate
    input_norm: bool
    initial_gain: PositiveFloat


class Align(Settings):
    prefix: Prefix
    adapter_reduction: PositiveInt | None
    caption_share: Share
    max_caption_tokens: PositiveInt
    epochs: PositiveFloat
    batch_size: PositiveInt
    prefix_learning_rate: PositiveFloat
    encoder_learning_rate: PositiveFloat | None
    decay_steps: PositiveInt | None
    betas: tuple[Rate, Rate]
    clip_norm: PositiveFloat | None
    live_batch_norm: bool
    language_model_dropout: bool
    validate_every_steps: PositiveInt
    keep: Literal["best", "last"]
    seed: Seed


class AlignJob(Settings):
    align: Align
    encoder: EncoderSettings
    # Set only where live BatchNorm statistics make the result depend on it.
    device_batch_size: PositiveInt | None = None


class Prompt(Settings):
    before_image: str
    demonstration: str
    query: str

    @model_validator(mode="after")
    def _has_the_right_fields(self) -> Self:
        for name, fields in (
            ("before_image", set()),
            ("demonstration", {"{question}", "{answer}"}),
            ("query", {"{question}"}),
        ):
            if set(re.findall(r"\{\w*\}", getattr(self, name))) != fields:
                allowed = " and ".join(sorted(fields, reverse=True)) or "none"
                raise ValueError(f"the fields of `{name}` must be: {allowed}")
        return self


class PromptSettings(Settings):
    """All that decides the prompts of a dataset."""

    dataset: str
    prompt: Prompt
    selector: Selector
    shared_sets: PositiveInt | None  # for the `shared` selector alone
    control: Control | None
    max_new_tokens: PositiveInt
    seed: Seed


class PredictJob(PromptSettings):
    condition: str
    temperature: NonNegativeFloat


class PromptCheck(Settings):
    model: str
    condition: str
    language_model: str
    encoder: str
    shots: NonNegativeInt
    asking: PromptSettings


class CheckPromptsJob(Settings):
    checks: list[PromptCheck]
    # In the order of the job's inputs.
    language_models: list[str]
    encoders: list[tuple[str, EncoderSettings]]
    datasets: list[str]


class Intervals(Settings):
    resamples: Annotated[int, Field(ge=100)]
    seed: Seed


class ScoreJob(Intervals):
    model: str
    datasets: list[str]  # in the order of the job's inputs
    stemmed: list[str]  # the datasets whose references are stemmed


class Floors(Settings):
    constants: PositiveInt
    first_words: PositiveInt


class FloorsJob(Floors, Intervals):
    datasets: list[str]


class Margins(Settings):
    """In accuracy points."""

    rivals: NonNegativeFloat
    keeps: NonNegativeFloat


class ClaimsJob(Intervals):
    shots: NonNegativeInt
    scorer: Scorer
    margins: Margins


class AuditJob(Intervals):
    datasets: list[str]
    # Those whose image ids are the captions' own.
    same_ids: list[str]
    # Stamps of the files that map the others' ids to the captions'.
    id_maps: dict[str, str]


class Examples(Settings):
    per_figure: Annotated[int, Field(ge=1, le=8)]
    seed: Seed


class ExamplesJob(Examples):
    scorer: Scorer


class Gallery(Settings):
    questions: Annotated[int, Field(ge=1, le=500)]
    solved: Annotated[int, Field(ge=0, le=500)]
    seed: Seed


class GalleryJob(Gallery):
    prompt: Prompt
