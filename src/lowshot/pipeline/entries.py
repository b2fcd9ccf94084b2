"""The kinds of value that the config's sections share, and taking a job's part of them."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

from lowshot.core.files import Json
from lowshot.core.settings import Name
from lowshot.pipeline.typos import did_you_mean

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


def without_nulls(entries: Any) -> Any:
    if not isinstance(entries, Mapping):
        return entries
    return {name: entry for name, entry in entries.items() if entry is not None}


def require_known(place: str, name: str, section: str, known: Collection[str]) -> None:
    if name not in known:
        listed, hint = ", ".join(known), did_you_mean(name, known)
        raise ValueError(f"{place} is {name!r}, and {section} has only {listed}.{hint}")


# Configs merge and cannot delete, so an entry is dropped by setting it to null.
Entries = Annotated[dict[Name, T], Field(min_length=1), BeforeValidator(without_nulls)]
OptionalEntries = Annotated[dict[Name, T], BeforeValidator(without_nulls)]
Choices = Annotated[list[T], Field(min_length=1), AfterValidator(lambda each: sorted(set(each)))]
Text = Annotated[str, StringConstraints(min_length=1)]


def plain(settings: BaseModel) -> Json:
    return settings.model_dump(mode="json")


def narrowed(entry: BaseModel, kind: type[Model]) -> Model:
    """The part of a config entry that a stage uses: no label, no other stage's settings."""
    return kind.model_validate({name: getattr(entry, name) for name in kind.model_fields})


def labelled(entries: Mapping[str, Any]) -> list[Json]:
    return [{"key": key, "label": entry.label or key} for key, entry in entries.items()]
