"""A language model's key-value cache, for rows of unequal lengths."""

import copy
from collections.abc import Sequence

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lowshot.metavl.language_model import LanguageModel


class Context:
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
        """Take one (positions, width) piece a row; return their padded hidden states."""
        embeddings = pad_sequence(list(pieces), batch_first=True, padding_side="left")
        if not embeddings.shape[1]:
            return embeddings
        real = [self._mask.new_ones(len(piece)) for piece in pieces]
        new_mask = pad_sequence(real, batch_first=True, padding_side="left")
        self._mask = torch.cat([self._mask, new_mask], dim=1)
        # Padding needs some valid position, though nothing attends to it.
        positions = (self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -embeddings.shape[1] :]
        return self._model.hidden(
            embeddings, cache=self._cache, attention_mask=self._mask, position_ids=positions
        )

    def rewind(self, length: int) -> None:
        self._cache.crop(length - len(self))
        self._mask = self._mask[:, :length]

    def branch(self, rows: Sequence[int]) -> "Context":
        """A copy with these rows, which may repeat."""
        indices = torch.tensor(rows, device=self._mask.device)
        branch = copy.copy(self)
        branch._cache, branch._mask = copy.deepcopy(self._cache), self._mask[indices]
        branch._cache.batch_select_indices(indices)
        return branch
