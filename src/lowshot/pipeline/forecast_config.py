"""The config's `forecast` section. config/config.yaml explains each key."""

from typing import Annotated, Literal

from pydantic import Field

from lowshot.core.settings import Seed, Settings, Share
from lowshot.data.labels.settings import LabelColumns, TestSplit
from lowshot.pipeline.entries import Choices, OptionalEntries, Text
from lowshot.samplesize.pilots.settings import FineTuning, Linear, Questions, Sizes


class LabelsEntry(LabelColumns, Questions):
    file: Text
    label: Text | None = None
    classifier: Literal["embeddings", "encoder", "paper"] = "embeddings"
    max_tokens: Annotated[int, Field(ge=3)] = 128


class Embeddings(Linear):
    model: Text


class Encoder(FineTuning):
    model: Text


class Paper(Settings):
    validation_share: Annotated[Share, Field(le=0.5)]


class Forecast(Settings):
    datasets: OptionalEntries[LabelsEntry]
    test: TestSplit
    sizes: Sizes
    seeds: Choices[Seed]
    embeddings: Embeddings
    encoder: Encoder
    paper: Paper
