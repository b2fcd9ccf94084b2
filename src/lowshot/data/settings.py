"""Settings of the data stages. config/config.yaml explains each."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from lowshot.core.settings import Name, Seed, Settings, Share

Url = Annotated[str, StringConstraints(pattern=r"^https?://\S+$")]
ModelKind = Literal["language_model", "open_clip", "timm", "embedder"]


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


class Tasks(Settings):
    folder: Name
    names: Annotated[list[Name], Field(min_length=1)]
    rows_per_task: PositiveInt
    share: Share = 1


class Targets(Settings):
    folder: Name
    names: list[Name]
    seeds: Annotated[list[Seed], Field(min_length=1)]
    test_rows: PositiveInt | None


class Captions(Settings):
    folder: Name
    year: int
    train_images: PositiveInt | None
    validation_images: Annotated[int, Field(ge=2)] | None
    seed: Seed


class QuestionDraw(Settings):
    gold: Literal["majority", "first"] = "majority"
    test_questions: PositiveInt | None = None
    train_questions: PositiveInt | None = None
    candidates: PositiveInt | None = None
    seed: Seed = 0


class OwnQuestions(QuestionDraw):
    # Of the images, where neither a second file nor a `split` column says which are for training.
    train_share: Annotated[Share, Field(lt=1)] = 0.2
    answer_separators: str = "|;"


class Questions(QuestionDraw):
    folder: Name
    image_folder: Name
    layout: Literal["vqa", "gqa"]
    # For the `vqa` layout, a file of questions and then one of annotations; for `gqa`, one file.
    train_files: list[str]
    test_files: list[str]
    subset: Name | None = None

    @model_validator(mode="after")
    def _lists_the_layouts_files(self) -> Self:
        count = 2 if self.layout == "vqa" else 1
        if {len(self.train_files), len(self.test_files)} != {count}:
            raise ValueError(f"train_files and test_files must each list {count} file(s)")
        return self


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
