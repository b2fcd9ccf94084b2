"""Settings of `prepare_labels`. config/config.yaml explains each."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from lowshot.core.settings import Seed, Settings


class LabelColumns(Settings):
    # Names for the columns of a file that has no header.
    columns: list[str] | None = None
    text_columns: list[str] = Field(default=["text"], min_length=1)
    label_column: str = "label"

    @model_validator(mode="after")
    def _the_label_is_no_text(self) -> Self:
        if self.label_column.casefold() in map(str.casefold, self.text_columns):
            raise ValueError("label_column is among text_columns, which gives the answer away")
        return self


class TestSplit(Settings):
    share: Annotated[float, Field(ge=0.05, le=0.5)]
    max_rows: Annotated[int, Field(ge=10)]
    seed: Seed
