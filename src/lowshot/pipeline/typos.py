"""Mistyped names, and the right name that is nearest to one."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

# Each entry of these is run. An entry of the others counts only once a setting names it.
_LABELLED = (".models", ".datasets", ".conditions")


def nearest(name: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    lower = {each.lower(): each for each in known}
    found = difflib.get_close_matches(name.lower(), lower, n=1, cutoff=cutoff)
    return lower[found[0]] if found else None


def did_you_mean(name: str, known: Collection[str]) -> str:
    """A sentence with a space before it, or nothing."""
    found = nearest(name, known)
    return f" Did you mean {found}?" if found else ""


def _within(first: str, second: str, typos: int) -> bool:
    """A typo is a character left out, added or replaced, or two in the wrong order."""
    while first and first[:1] == second[:1]:
        first, second = first[1:], second[1:]
    if first == second or not typos:
        return first == second
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[:2][::-1]:
        rests.append((first[2:], second[2:]))
    return any(_within(*rest, typos - 1) for rest in rests)


def _is_typo(name: str, right: str) -> bool:
    name, right = (re.sub(r"[-_.]", "", each.lower()) for each in (name, right))
    if name != right and re.sub(r"\d", "", name) == re.sub(r"\d", "", right):
        return False  # seed_3 beside seed_2, or sst5 beside sst2
    return _within(name, right, 1 if len(right) < 12 else 2)


def _section(config: Any, place: str) -> Mapping[Any, Any]:
    for key in place.split("."):
        config = config.get(key) if isinstance(config, Mapping) else None
    return config if isinstance(config, Mapping) else {}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for inner in value.values():
            yield from _texts(inner)
    elif isinstance(value, str):
        yield value


def added_entries(
    places: Sequence[str], defaults: Mapping[str, Any], overrides: Mapping[str, Any]
) -> Iterator[tuple[str, str, Any, list[str]]]:
    """The section, name and value of each entry that the defaults lack, and the names they have.

    `places` are the mappings whose keys a user chooses, so that validation accepts any.
    """
    for place in places:
        known = [*_section(defaults, place)]
        for name, entry in _section(overrides, place).items():
            if name not in known:
                yield place, str(name), entry, known


def mistyped_entries(
    places: Sequence[str], defaults: Mapping[str, Any], overrides: Mapping[str, Any]
) -> Iterator[str]:
    """Entries that would add a model, say, where the user meant to change or drop one."""
    for place, name, entry, known in added_entries(places, defaults, overrides):
        right = nearest(name, [each for each in known if _is_typo(name, each)], cutoff=0)
        if entry is None:
            if right := right or nearest(name, known, cutoff=0.75):
                yield f"{place}.{name}: there is no such entry to drop. Did you mean {right}?"
        elif right and place.endswith(_LABELLED):
            if not (isinstance(entry, Mapping) and entry.get("label")):
                yield (
                    f"{place}.{name}: this would add an entry. Did you mean {right}? "
                    "If it is a new one, give it a `label`."
                )
        elif right and name not in _texts(overrides):
            yield f"{place}.{name}: no setting uses this entry. Did you mean {right}?"
