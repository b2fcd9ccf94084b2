"""A language model's key-value cache, for rows of unequal lengths."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.cache_utils import Cache, DynamicLayer

from lowshot.metavl.model.language_model import LanguageModel

_SPARE_POSITIONS = 8


def _appended(held: Tensor, new: Tensor, room: Tensor | None) -> tuple[Tensor, Tensor]:
    """The two as one, and the room that it starts. All are (rows, heads, positions, width)."""
    start, end = held.shape[2], held.shape[2] + new.shape[2]
    if room is None or end > room.shape[2]:
        room = new.new_empty(*new.shape[:2], end + _SPARE_POSITIONS, new.shape[3])
        room[:, :, :start] = held
    room[:, :, start:end] = new
    return room[:, :, :end], room


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """Keeps room for an answer, where transformers copies all that it holds at every token."""

    keys: Tensor
    values: Tensor
    is_initialized: bool
    _key_room: Tensor | None = None
    _value_room: Tensor | None = None

    def update(self, keys: Tensor, values: Tensor, *_: object, **__: object) -> tuple[Tensor, ...]:
        if not self.is_initialized:
            self.keys, self.values, self.is_initialized = keys[:, :, :0], values[:, :, :0], True
        self.keys, self._key_room = _appended(self.keys, keys, self._key_room)
        self.values, self._value_room = _appended(self.values, values, self._value_room)
        return self.keys, self.values

    def branch(self, rows: Tensor | None) -> "_RoomyLayer":
        """It shares what is held, until its first update makes room of its own."""
        branch = copy.copy(self)
        branch._key_room = branch._value_room = None
        if rows is not None and len(self.keys) > 1:  # a single row fills any number
            branch.batch_select_indices(rows)
        return branch


class KVCache:
    """What a batch has read so far.

    Each piece is padded on its left, so padding also lies between pieces. It is masked and takes
    no position, so a row's result does not depend on the other rows.
    """

    def __init__(self, model: LanguageModel, rows: int) -> None:
        self._model = model
        self._cache = Cache(layer_class_to_replicate=_RoomyLayer)
        self._attention_mask = torch.zeros(rows, 0, dtype=torch.bool)
        if model.start:
            self.extend([model.embed(model.start)] * rows)

    def extend(self, pieces: Sequence[Tensor], outputs: int | None = 0) -> Tensor:
        """Take one (positions, width) piece a row, which may be empty.

        Gives the hidden states of each piece's last `outputs` positions, or of all, row after row.
        """
        embeddings = pad_sequence(list(pieces), batch_first=True, padding_side="left")
        if not (length := embeddings.shape[1]):
            return embeddings.flatten(0, 1)
        from_the_end = torch.arange(length, 0, -1)
        unpadded = from_the_end <= torch.tensor([[len(piece)] for piece in pieces])
        self._attention_mask = torch.cat([self._attention_mask, unpadded], dim=1)
        output_mask = unpadded if outputs is None else unpadded & (from_the_end <= outputs)
        return self._model.hidden(embeddings, self._attention_mask, output_mask, self._cache)

    def branch(self, rows: Sequence[int]) -> "KVCache":
        """A copy with these rows, which may repeat."""
        branch = copy.copy(self)
        branch._cache = Cache(layer_class_to_replicate=_RoomyLayer)
        branch._attention_mask = self._attention_mask[[*rows]]
        as_held = [*rows] == [*range(len(self._attention_mask))]
        indices = None if as_held else torch.tensor(rows, device=self._model.device)
        branch._cache.layers += [layer.branch(indices) for layer in self._cache.layers]
        return branch
