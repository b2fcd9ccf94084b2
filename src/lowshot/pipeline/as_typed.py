"""What parsing a config loses without a word: a repeated key, an emptied entry, a name's digits.

Snakemake hands over parsed values, so the files and the `--config` words are read again.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import yaml

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.settings import in_full
from lowshot.pipeline.config import load_config, read_defaults

Keys = tuple[Any, ...]

_ABSENT = object()
_NUMBERS = ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float")


def _at(values: Any, keys: Keys) -> Any:
    for key in keys:
        if isinstance(values, list):
            values = dict(enumerate(values))
        if not isinstance(values, Mapping):
            return _ABSENT
        values = values.get(key, values.get(str(key), _ABSENT))
    return values


def _value(node: yaml.Node) -> Any:
    return yaml.safe_load(node.value) if node.tag in _NUMBERS else node.value


class _Check:
    def __init__(self, config: Mapping[str, Any], root: Path) -> None:
        self._config, self._root = config, root
        self._given: set[Keys] = set()  # by the files so far

    @cached_property
    def _defaults(self) -> Json:
        return read_defaults(self._root / "config")

    @cached_property
    def _settings(self) -> Any:
        with suppress(LowshotError):  # the plan will say what is wrong
            return in_full(load_config(self._defaults, self._config))
        return None

    def _ours(self, keys: Keys) -> Keys | None:
        """A workflow that imports lowshot may keep its config under a key, beside others."""
        tails = (keys[start:] for start in range(len(keys)))
        return next((tail for tail in tails if _at(self._config, tail) is not _ABSENT), None)

    def _drops_something(self, keys: Keys) -> bool:
        """`data_root:` only repeats its default."""
        is_entry = isinstance(_at(self._defaults, keys[:-1]), Mapping)
        return _at(self._config, keys) is None and (
            keys in self._given or (is_entry and _at(self._defaults, keys) is not None)
        )

    def renamed(self, keys: Keys, typed: str, number: object) -> bool:
        """Whether a setting that is text has come out unlike what was typed."""
        if str(number) == typed or _at(self._config, keys) not in (number, typed):
            return False
        return isinstance(_at(self._settings, keys), str)

    def problems(self, node: yaml.Node, path: Keys = ()) -> Iterator[tuple[yaml.Node, str]]:
        if isinstance(node, yaml.SequenceNode):
            for at, item in enumerate(node.value):
                yield from self.problems(item, (*path, at))
        elif isinstance(node, yaml.MappingNode):
            seen: dict[Any, int] = {}
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    continue
                name = _value(key)
                if self._ours((*path, name)):
                    if name in seen:
                        yield (
                            key,
                            f"{key.value} is also on line {seen[name]}, and only the last would "
                            "count. Join them.",
                        )
                    elif str(name) != key.value:
                        yield (
                            key,
                            f"the name {key.value} would be read as {name}. Put it in quotes.",
                        )
                seen[name] = key.start_mark.line + 1
                yield from self.problems(value, (*path, name))
        elif keys := self._ours(path):
            place = ".".join(map(str, keys))
            if node.tag.endswith(":null") and not node.value and self._drops_something(keys):
                yield (
                    node,
                    f"{place} has no value, which would drop it. Delete the line to keep it, "
                    "or write null to drop it.",
                )
            elif node.tag in _NUMBERS and self.renamed(keys, node.value, _value(node)):
                yield (
                    node,
                    f"{place} would be read as {_value(node)}, not {node.value}. Put it in quotes.",
                )
        if (keys := self._ours(path)) and not node.tag.endswith(":null"):
            self._given.add(keys)


def _number(text: str) -> object:
    """As Snakemake reads the value of a `--config` word."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def require_as_typed(
    config: Mapping[str, Any], root: Path, files: Sequence[Path | str], words: Sequence[str]
) -> None:
    """`config` is what the `files` and `words` were parsed into. `root` is the workflow's."""
    check, found = _Check(config, root), []
    for file in dict.fromkeys(files):
        # Whatever fails here, such as JSON with tabs, has been parsed in another way already.
        with suppress(OSError, yaml.YAMLError):
            if top := yaml.compose(Path(file).read_bytes(), yaml.SafeLoader):
                found += [
                    f"{file}, line {n.start_mark.line + 1}: {p}" for n, p in check.problems(top)
                ]
    for key, _, text in (word.partition("=") for word in words):
        if text.startswith("{"):
            with suppress(yaml.YAMLError):
                top = cast(yaml.Node, yaml.compose(text, yaml.BaseLoader))
                found += [
                    f"--config {key}: {problem}" for _, problem in check.problems(top, (key,))
                ]
        elif check.renamed((key,), text, _number(text)):
            found.append(
                f"--config {key}={text} would be read as {_number(text)}. Start it with a letter, "
                "or give it in quotes in a config file."
            )
    if found:
        raise LowshotError("\n  ".join(["the config would not be read as it is typed:", *found]))
