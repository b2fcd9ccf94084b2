"""Answering a batch of questions at several shot counts, on one key-value cache."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lowshot.core.streams import stream
from lowshot.metavl.language_model import LanguageModel
from lowshot.metavl.model import VisionLanguageModel
from lowshot.metavl.prompts import Conversation, Turn


@dataclass(frozen=True)
class Decoding:
    end_token: int
    max_new_tokens: int
    temperature: float = 0
    seed: int = 0


class _Context:
    """What a batch has read so far.

    Each piece is padded on its left, so padding also lies between pieces. It is masked and takes
    no position, so a row's result does not depend on the other rows.
    """

    def __init__(self, model: LanguageModel, rows: int) -> None:
        self._model = model
        self._cache = transformers.DynamicCache()
        self._mask = torch.zeros(rows, 0, dtype=torch.long, device=model.device)

    def __len__(self) -> int:
        return self._mask.shape[1]

    def read(self, pieces: Sequence[Tensor]) -> Tensor:
        """Take one (positions, width) piece a row; return the last hidden states, (rows, width)."""
        embeddings = pad_sequence(list(pieces), batch_first=True, padding_side="left")
        real = [self._mask.new_ones(len(piece)) for piece in pieces]
        new_mask = pad_sequence(real, batch_first=True, padding_side="left")
        self._mask = torch.cat([self._mask, new_mask], dim=1)
        # Padding needs some valid position, though nothing attends to it.
        positions = (self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -embeddings.shape[1] :]
        hidden = self._model.hidden(
            embeddings,
            cache=self._cache,
            attention_mask=self._mask,
            position_ids=positions,
        )
        return hidden[:, -1]

    def rewind(self, length: int) -> None:
        self._cache.crop(length - len(self))
        self._mask = self._mask[:, :length]


def _choose(logits: Tensor, decoding: Decoding, draws: Sequence[tuple[str, int, int]]) -> Tensor:
    if not decoding.temperature:
        return logits.argmax(dim=-1)
    # A stream for each (question, shot count, step) keeps samples independent of the batch.
    uniform = logits.new_tensor([[stream(decoding.seed, "token", *d).random()] for d in draws])
    cumulative = (logits / decoding.temperature).softmax(dim=-1).cumsum(dim=-1)
    return (cumulative < uniform * cumulative[:, -1:]).sum(dim=-1)


def _embed(model: VisionLanguageModel, turns: Sequence[Turn]) -> list[Tensor]:
    embed = model.language_model.embed
    images = model.image_tokens([turn.image for turn in turns])
    return [
        torch.cat([embed(turn.before), image, embed(turn.after)])
        for turn, image in zip(turns, images, strict=True)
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
    context = _Context(language_model, len(batch))
    queries = _embed(model, [conversation.query for conversation in batch])

    def answer(shots: int) -> list[list[int]]:
        answers: list[list[int]] = [[] for _ in batch]
        unfinished = set(range(len(batch)))
        pieces = queries
        for step in range(decoding.max_new_tokens):
            draws = [(conversation.id, shots, step) for conversation in batch]
            tokens = _choose(language_model.logits(context.read(pieces)), decoding, draws)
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
