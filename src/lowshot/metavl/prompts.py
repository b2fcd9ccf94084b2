"""Choosing a question's demonstrations, and turning both into tokens."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lowshot.core.files import Json
from lowshot.core.streams import stream
from lowshot.metavl.settings import Prompt


class Turn(NamedTuple):
    """An image with the tokens around it: a demonstration, or the query."""

    before: list[int]
    image: str
    after: list[int]


class Conversation(NamedTuple):
    """With k shots, the prompt is the first k demonstrations and then the query."""

    id: str
    demonstrations: list[Turn]
    query: Turn

    def length(self, shots: int, image_tokens: int) -> int:
        turns = [*self.demonstrations[:shots], self.query]
        return sum(len(turn.before) + image_tokens + len(turn.after) for turn in turns)


def draw_shots(seed: int, dataset: str, question_id: str, pool_size: int, count: int) -> list[int]:
    """Rows of the training pool, uniformly and with replacement, as the authors draw them.

    Every model sees the same shots, and k shots are the first k of k + 1.
    """
    random = stream(seed, "shots", dataset, question_id)
    return [int(random.integers(pool_size)) for _ in range(count)]


def fill(template: str, row: Json) -> str:
    return re.sub(r"\{(question|answer)\}", lambda field: str(row[field[1]]), template)


def conversation(
    prompt: Prompt, encode: Callable[[str], list[int]], question: Json, shots: Sequence[Json]
) -> Conversation:
    """Each piece is tokenised alone, and nothing is put between pieces."""
    before = encode(prompt.before_image)

    def turn(template: str, row: Json) -> Turn:
        return Turn(before, row["image"], encode(fill(template, row)))

    demonstrations = [turn(prompt.demonstration, shot) for shot in shots]
    return Conversation(question["id"], demonstrations, turn(prompt.query, question))
