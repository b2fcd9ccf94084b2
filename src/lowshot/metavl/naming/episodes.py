"""Naming episodes: shots of a few classes, and one query of each.

An episode asks about every class after the same shots. So any rule that ignores the query's
image, such as copying the last shot, scores exactly chance.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lowshot.core.streams import shuffled, stream
from lowshot.metavl.naming.formats import OTHER_IMAGE, STANDARD, SWAPPED_NAMES, ClassImage
from lowshot.metavl.naming.settings import EpisodeDraw

Pile = Sequence[ClassImage]  # of one class: enough for its shots and a query


class NamingEpisode(NamedTuple):
    group: int
    rotation: int
    names: list[str]  # by class
    shots: list[tuple[ClassImage, str]]  # in rounds, each with every class once
    queries: list[ClassImage]  # by class


def groups(images: Sequence[ClassImage], ways: int, settings: EpisodeDraw) -> list[list[Pile]]:
    """Each has piles of `ways` classes. No image is in two, so their scores are independent."""
    size, by_kind = max(settings.shots) + 1, defaultdict(list)
    for row in images:
        by_kind[row["kind"]].append(row)
    piles = [
        [rows[end - size : end] for end in range(size, len(rows) + 1, size)]
        for rows in by_kind.values()
    ]
    random, found = stream(settings.seed, "groups", ways), []
    while np.count_nonzero(left := np.array([*map(len, piles)])) >= ways:
        drawn = random.choice(len(piles), ways, replace=False, p=left / left.sum())
        found.append([piles[kind].pop() for kind in drawn])
    return found


def episodes(
    images: Sequence[ClassImage], ways: int, condition: str, settings: EpisodeDraw
) -> Iterator[NamingEpisode]:
    """In each rotation of a group, another image of each pile is the query."""
    rotations = min(settings.rotations, max(settings.shots) + 1)
    if condition != STANDARD:
        rotations = min(rotations, settings.control_rotations)
    for group, piles in enumerate(groups(images, ways, settings)):
        for rotation in range(rotations):
            key = f"{ways}-way episode {group}.{rotation}"
            random, names = (
                stream(settings.seed, key),
                shuffled(settings.names, ways, settings.seed, key, "names"),
            )
            if condition == SWAPPED_NAMES:
                names = [piles[kind - 1][0]["kind"] for kind in range(ways)]
            others = [[*pile[rotation + 1 :], *pile[:rotation]] for pile in piles]
            shots = [
                (others[kind][turn], names[kind])
                for turn in range(max(settings.shots))
                for kind in random.permutation(ways)
            ]
            queries = [pile[rotation] for pile in piles]
            if condition == OTHER_IMAGE:
                own = {row["image"] for pile in piles for row in pile}
                strangers = [row for row in images if row["image"] not in own]
                # With no other group, its own queries at random say as little about the class.
                pool = strangers or queries
                queries = [pool[at] for at in random.integers(len(pool), size=ways)]
            yield NamingEpisode(group, rotation, names, shots, queries)
