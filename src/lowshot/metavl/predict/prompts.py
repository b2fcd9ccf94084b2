"""Turning a question and its demonstrations into tokens."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.metavl.settings import Prompt


class Turn(NamedTuple):
    """An image with the tokens around it: a demonstration, or the query."""

    before: list[int]
    image: str | None
    after: list[int]

    def length(self, image_tokens: int) -> int:
        return len(self.before) + (0 if self.image is None else image_tokens) + len(self.after)


class Conversation(NamedTuple):
    """With k shots, the prompt is the first k demonstrations and then the query.

    All turns under one prompt have the same `before`.
    """

    id: str
    demonstrations: list[Turn]
    query: Turn

    def length(self, shots: int, image_tokens: int) -> int:
        turns = [*self.demonstrations[:shots], self.query]
        return sum(turn.length(image_tokens) for turn in turns)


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


def require_fit(positions: int, context: int, what: str) -> None:
    if positions > context:
        raise LowshotError(
            f"{what} needs {positions} positions with its answer, and the language model has "
            f"{context}. Use fewer shots or shorter text, or lower the encoder's `grid`."
        )
