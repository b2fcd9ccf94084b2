"""Settings of the data stages. config/config.yaml explains each."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt, StringConstraints

from lowshot.core.settings import Seed, Settings

__fingerprinted__ = False

Url = Annotated[str, StringConstraints(pattern=r"^https?://\S+$")]
ModelKind = Literal["language_model", "open_clip", "timm", "embedder", "released"]


class Checksum(Settings):
    sha256: Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")] | None = None
    bytes: PositiveInt | None = None


class Source(Checksum):
    urls: Annotated[list[Url], Field(min_length=1)]
    images: bool = False


class FetchModel(Settings):
    kind: ModelKind
    # A hub name and revision, or neither for a model that is copied from a folder.
    repository: str | None
    revision: str | None


class GeneratedData(Settings):
    train_scenes: Annotated[int, Field(ge=8, le=1_000_000)] = 400
    val_scenes: Annotated[int, Field(ge=4, le=1_000_000)] = 60
    task_rows: PositiveInt = 200
    train_texts: Annotated[int, Field(ge=100)] = 3000
    test_texts: Annotated[int, Field(ge=20)] = 500
    seed: Seed = 0
