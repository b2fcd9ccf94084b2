"""The kinds of value that the config's sections share."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from lowshot.core.settings import Name

T = TypeVar("T")


def _without_nulls(entries: Any) -> Any:
    if not isinstance(entries, Mapping):
        return entries
    return {name: entry for name, entry in entries.items() if entry is not None}


# Configs merge and cannot delete, so an entry is dropped by setting it to null.
Entries = Annotated[dict[Name, T], Field(min_length=1), BeforeValidator(_without_nulls)]
Choices = Annotated[list[T], Field(min_length=1), AfterValidator(lambda each: sorted(set(each)))]
Text = Annotated[str, StringConstraints(min_length=1)]
