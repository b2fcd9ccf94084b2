"""A language model's key-value cache, for rows of unequal lengths."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.cache_utils import DynamicCache

from lowshot.metavl.model.language_model import LanguageModel


class KVCache:
    """What a batch has read so far.

    Each piece is padded on its left, so padding also lies between pieces. It is masked and takes
    no position, so a row's result does not depend on the other rows.
    """

    def __init__(self, model: LanguageModel, rows: int) -> None:
        self._model = model
        self._cache = DynamicCache()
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
        branch._attention_mask = self._attention_mask[[*rows]]
        # The layers share their tensors, which an update replaces and never changes.
        branch._cache = copy.copy(self._cache)
        branch._cache.layers = [*map(copy.copy, self._cache.layers)]
        if [*rows] != [*range(len(self._attention_mask))]:
            branch._cache.batch_select_indices(torch.tensor(rows, device=self._model.device))
        return branch
