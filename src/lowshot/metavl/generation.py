"""Answering a batch of questions at several shot counts, on one key-value cache."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from lowshot.core.streams import stream
from lowshot.metavl.context import Context
from lowshot.metavl.model import VisionLanguageModel
from lowshot.metavl.prompts import Conversation, Turn
from lowshot.metavl.settings import PredictJob


@dataclass(frozen=True)
class Decoding:
    end_token: int
    max_new_tokens: int
    temperature: float = 0
    seed: int = 0

    @classmethod
    def of(cls, settings: PredictJob, end_token: int) -> "Decoding":
        return cls(end_token, settings.max_new_tokens, settings.temperature, settings.seed)


def _choose(logits: Tensor, decoding: Decoding, draws: Sequence[tuple[str, int, int]]) -> Tensor:
    if not decoding.temperature:
        return logits.argmax(dim=-1)
    # A stream for each (question, shot count, step) keeps samples independent of the batch.
    uniform = logits.new_tensor([[stream(decoding.seed, "token", *d).random()] for d in draws])
    cumulative = (logits / decoding.temperature).softmax(dim=-1).cumsum(dim=-1)
    return (cumulative < uniform * cumulative[:, -1:]).sum(dim=-1)


def _embed(model: VisionLanguageModel, turns: Sequence[Turn]) -> list[Tensor]:
    embed = model.language_model.embed
    # Each distinct image once: shared demonstrations repeat theirs.
    names = sorted({turn.image for turn in turns if turn.image is not None})
    images = dict(zip(names, model.image_tokens(names), strict=True)) if names else {}
    return [
        torch.cat([embed(before), embed([]) if image is None else images[image], embed(after)])
        for before, image, after in turns
    ]


@torch.no_grad()
def generate(
    model: VisionLanguageModel,
    batch: Sequence[Conversation],
    shot_counts: Collection[int],
    decoding: Decoding,
) -> dict[int, list[list[int]]]:
    """For each shot count, each question's new tokens, up to but without the end token.

    Every image is encoded once and every demonstration read once: after each answer the cache is
    rewound to the end of the demonstrations.
    """
    language_model = model.language_model
    context = Context(language_model, len(batch))
    queries = _embed(model, [conversation.query for conversation in batch])

    def answer(shots: int) -> list[list[int]]:
        answers: list[list[int]] = [[] for _ in batch]
        unfinished = set(range(len(batch)))
        pieces = queries
        for step in range(decoding.max_new_tokens):
            draws = [(conversation.id, shots, step) for conversation in batch]
            tokens = _choose(language_model.logits(context.read(pieces)[:, -1]), decoding, draws)
            chosen = tokens.tolist()
            unfinished -= {row for row in unfinished if chosen[row] == decoding.end_token}
            if not unfinished:
                break
            for row in unfinished:
                answers[row].append(chosen[row])
            pieces = list(language_model.embed(tokens[:, None]))
        return answers

    found = {}
    for shots in range(max(shot_counts) + 1):
        if shots:
            context.read(_embed(model, [each.demonstrations[shots - 1] for each in batch]))
        if shots in shot_counts:
            end_of_demonstrations = len(context)
            found[shots] = answer(shots)
            context.rewind(end_of_demonstrations)
    return found
