"""Named random streams: a draw depends on its seed and name, never on what was drawn before."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from lowshot.core.digests import digest

T = TypeVar("T")


def derive_seed(seed: int, *name: str | int | float) -> int:
    return int(digest([seed, *name])[:15], 16)


def stream(seed: int, *name: str | int | float) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *name))


def shuffled(items: Sequence[T], limit: int | None, seed: int, *name: str) -> list[T]:
    """Up to `limit` items in a seeded order. A lower limit gives a prefix of a higher one."""
    return [items[index] for index in stream(seed, *name).permutation(len(items))[:limit]]
