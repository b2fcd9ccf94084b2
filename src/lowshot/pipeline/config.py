"""Merging a user's config over the defaults, and validating it."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.pipeline.settings import Config

Model = TypeVar("Model", bound=BaseModel)


def merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> Json:
    """As Snakemake merges: mappings key by key, and anything else replaced whole."""
    result = dict(base)
    for key, value in override.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else value
    return result


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _with_nulls(value: Any) -> Any:
    """`--config` passes nested values as text, and so `null` as a word."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(inner) for key, inner in value.items()}
    return None if value == "null" else value


def _keys_beside(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    """The keys that are allowed in the mapping that holds `location`."""
    schema = model.model_json_schema()
    definitions: dict[str, Json] = schema.get("$defs", {})

    def resolved(node: Json) -> Json:
        node = node.get("anyOf", [node])[0]
        return definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node

    node = schema
    for key in location[:-1]:
        entries = [*node.get("patternProperties", {}).values(), node.get("additionalProperties")]
        node = resolved(node.get("properties", {}).get(key) or entries[0] or {})
    return [*node.get("properties", {})]


def validated(model: type[Model], values: Mapping[str, Any], place: str = "") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            location, message = problem["loc"], problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                known = _keys_beside(model, location)
                nearest = difflib.get_close_matches(str(location[-1]), known, n=1)
                hint = f"Did you mean {nearest[0]}?" if nearest else f"Known: {', '.join(known)}."
                message = f"unknown key. {hint}"
            elif not isinstance(problem["input"], Mapping):
                message += f" (got {problem['input']!r})"
            where = ".".join(filter(None, [place, *map(str, location)]))
            problems.append(f"\n  {where or 'config'}: {message}")
        raise LowshotError(f"the config is not valid:{''.join(problems)}") from None


def read_defaults(config_folder: Path) -> Json:
    def read(name: str) -> Any:
        return yaml.safe_load((config_folder / name).read_text(encoding="utf-8"))

    return merged({"sources": read("sources.yaml")}, read("config.yaml"))


def load_config(defaults: Json, overrides: Mapping[str, Any]) -> Config:
    return validated(Config, merged(defaults, _with_nulls(overrides)))
