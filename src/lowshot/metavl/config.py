"""The config's `metavl` section. config/config.yaml explains each key."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from lowshot.core.settings import Name, Seed, Settings
from lowshot.metavl import settings as metavl
from lowshot.metavl.data import settings as data
from lowshot.pipeline.entries import Choices, Entries, OptionalEntries, Text, require_known

CAPTIONS = "captions"  # names the captions' images where a VQA dataset's name would stand
STANDARD = "standard"  # the condition that `predict` itself describes

_OFFICIAL_KEYS = ("folder", "image_folder", "layout", "train_files", "test_files")


class EncoderEntry(metavl.EncoderSettings):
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


class TaskSet(data.Tasks):
    targets: list[Name] = Field(default=[])


class QuestionsEntry(data.OwnQuestions):
    """Either a user's table, or a dataset in an official layout."""

    label: Text | None = None
    stemmed: bool = False
    coco_ids: Text | None = None

    file: Text | None = None
    train_file: Text | None = None
    images: Text | None = None

    folder: Name | None = None
    image_folder: Name | None = None
    layout: Literal["vqa", "gqa"] | None = None
    train_files: list[str] | None = None
    test_files: list[str] | None = None
    subset: Name | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = [key for key in (*_OFFICIAL_KEYS, "subset") if getattr(self, key)]
        if self.file and given:
            raise ValueError(f"a dataset with a `file` has no {given[0]}; give it a new name")
        if not self.file and (self.train_file or self.images or not {*given} >= {*_OFFICIAL_KEYS}):
            raise ValueError(f"give a `file`, or else only all of {', '.join(_OFFICIAL_KEYS)}")
        return self


class Predict(Settings):
    prompt: Name
    selector: metavl.Selector
    shared_sets: PositiveInt
    max_new_tokens: PositiveInt
    temperature: NonNegativeFloat
    seed: Seed


class Condition(Settings):
    """A control, or overrides of `predict`, or both."""

    label: Text | None = None
    control: metavl.Control | None = None
    prompt: Name | None = None
    selector: metavl.Selector | None = None
    shared_sets: PositiveInt | None = None
    max_new_tokens: PositiveInt | None = None
    temperature: NonNegativeFloat | None = None
    seed: Seed | None = None


class TextCheck(Settings):
    seeds: Choices[Seed]
    test_rows: PositiveInt | None


class Evidence(Settings):
    models: Choices[Name] | None
    datasets: Choices[Name] | None
    shots: Choices[NonNegativeInt] | None
    conditions: Entries[Condition]
    text: TextCheck | None


class MetaVLConfig(Settings):
    language_models: Entries[Text]
    meta_trained_from: OptionalEntries[Text]
    encoders: Entries[EncoderEntry]
    models: Entries[ModelEntry]
    task_set: Name
    task_sets: Entries[TaskSet]
    meta_train: metavl.MetaTrain
    captions: data.Captions
    align: metavl.Align
    datasets: Entries[QuestionsEntry]
    shots: Choices[NonNegativeInt]
    prompts: Entries[metavl.Prompt]
    predict: Predict
    embedder: Text
    scorer: metavl.Scorer
    intervals: metavl.Intervals
    floors: metavl.Floors
    margins: metavl.Margins
    examples: metavl.Examples
    gallery: metavl.Gallery
    evidence: Evidence

    @property
    def tasks(self) -> TaskSet:
        return self.task_sets[self.task_set]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        evidence = self.evidence
        references: list[tuple[str, Collection[str | None], str]] = [
            ("task_set", [self.task_set], "task_sets"),
            ("predict.prompt", [self.predict.prompt], "prompts"),
            ("a key of meta_trained_from", self.meta_trained_from, "language_models"),
            ("one of evidence.models", evidence.models or [], "models"),
            ("one of evidence.datasets", evidence.datasets or [], "datasets"),
        ]
        for name, model in self.models.items():
            for key in ("language_model", "encoder"):
                references.append((f"models.{name}.{key}", [getattr(model, key)], f"{key}s"))
        for name, condition in evidence.conditions.items():
            references.append((f"evidence.conditions.{name}.prompt", [condition.prompt], "prompts"))
        for place, names, section in references:
            for used in filter(None, names):
                require_known(place, used, section, getattr(self, section))
        if CAPTIONS in self.datasets:
            raise ValueError(f"a dataset cannot be named {CAPTIONS!r}")
        if STANDARD in evidence.conditions:
            raise ValueError(f"a condition cannot be named {STANDARD!r}")
        return self
