"""The config's `metavl` section. config/config.yaml explains each key."""

from typing import Any, Self

from pydantic import Field, NonNegativeInt, model_validator

from lowshot.core.settings import Name, Settings
from lowshot.data import settings as data
from lowshot.metavl import settings as metavl
from lowshot.pipeline.entries import Choices, Entries, Text

CAPTIONS = "captions"  # names the captions' images where a VQA dataset's name would stand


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
