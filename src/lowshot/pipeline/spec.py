"""What the plan says of one job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from lowshot.core.files import Json

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Spec:
    # All that decides the result, beside the inputs and the code.
    settings: Json
    # Paths and the like, which never cause a rerun.
    options: Json = field(default_factory=dict)
    # Which results to make. A change runs the job again but leaves its identity alone.
    choices: Json = field(default_factory=dict)
    # Code and templates that the script uses without importing them by name.
    sources: Sequence[Path] = ()


def plain(settings: BaseModel) -> Json:
    return settings.model_dump(mode="json")


def narrowed(entry: BaseModel, kind: type[Model]) -> Model:
    """The part of a config entry that a stage uses: no label, no other stage's settings."""
    return kind.model_validate({name: getattr(entry, name) for name in kind.model_fields})


def labelled(entries: Mapping[str, Any]) -> list[Json]:
    return [{"key": key, "label": entry.label or key} for key, entry in entries.items()]
