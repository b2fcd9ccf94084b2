"""The config's `forecast` section. config/config.yaml explains each key."""

from typing import Annotated, Literal

from pydantic import Field

from lowshot.core.settings import Seed, Settings, Share
from lowshot.labelling.settings import (
    FineTuning,
    ForecastQuestions,
    LabelColumns,
    Linear,
    Sizes,
    TestSplit,
)
from lowshot.pipeline.entries import Choices, OptionalEntries, Text


class LabelsEntry(LabelColumns, ForecastQuestions):
    file: Text
    label: Text | None = None
    classifier: Literal["embeddings", "encoder", "paper"] = "embeddings"
    max_tokens: Annotated[int, Field(ge=3)] = 128


class EmbeddingsPilot(Linear):
    model: Text


class EncoderPilot(FineTuning):
    model: Text


class PaperPilot(Settings):
    validation_share: Annotated[Share, Field(le=0.5)]


class LabellingConfig(Settings):
    datasets: OptionalEntries[LabelsEntry]
    test: TestSplit
    sizes: Sizes
    seeds: Choices[Seed]
    embeddings: EmbeddingsPilot
    encoder: EncoderPilot
    paper: PaperPilot
