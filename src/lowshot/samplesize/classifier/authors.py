"""The classifier as the authors' code builds it, which is not the encoder that they describe."""

import copy
import math

import torch
from torch import Tensor, nn

from lowshot.samplesize.classifier.tokenize_texts import COMMONEST_WORD, PADDING
from lowshot.samplesize.classifier.transformer import sinusoids
from lowshot.samplesize.settings import Architecture


class AuthorsLayer(nn.Module):
    """Causal attention with a residual and a norm, then a feed-forward with neither."""

    def __init__(self, settings: Architecture) -> None:
        super().__init__()
        width, dropout = settings.width, settings.dropout
        self.attention = nn.MultiheadAttention(width, settings.heads, dropout, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        # Their code passes the width where the norm expects its epsilon.
        self.norm = nn.LayerNorm(width, eps=width, elementwise_affine=False)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, settings.feed_forward),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(settings.feed_forward, width),
        )

    def forward(self, hidden: Tensor) -> Tensor:
        tokens = hidden.shape[1]
        later = torch.ones(tokens, tokens, dtype=torch.bool, device=hidden.device).triu(1)
        attended, _ = self.attention(hidden, hidden, hidden, attn_mask=later, need_weights=False)
        output: Tensor = self.feed_forward(self.norm(hidden + self.dropout(attended)))
        return output


class AuthorsClassifier(nn.Module):
    positions: Tensor

    def __init__(
        self, settings: Architecture, vocabulary_size: int, max_tokens: int, classes: int
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, settings.width)
        self.register_buffer("positions", sinusoids(max_tokens, settings.width), persistent=False)
        self.dropout = nn.Dropout(settings.dropout)
        first = AuthorsLayer(settings)
        self.layers = nn.Sequential(*(copy.deepcopy(first) for _ in range(settings.layers)))
        self.head = nn.Linear(settings.width, 1 if classes == 2 else classes)
        nn.init.uniform_(self.embedding.weight)
        nn.init.uniform_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, ids: Tensor) -> Tensor:
        """(batch, tokens) -> logits (batch, classes), summed over all positions."""
        # They pad with the id of the commonest word, and mask nothing.
        ids = ids.masked_fill(ids == PADDING, COMMONEST_WORD)
        scaled = self.embedding(ids) * math.sqrt(self.embedding.embedding_dim)
        hidden = self.layers(self.dropout(scaled + self.positions[: ids.shape[1]]))
        logits: Tensor = self.head(hidden).sum(dim=1)
        # Beside a constant 0, one logit's cross-entropy is their binary cross-entropy.
        return nn.functional.pad(logits, (1, 0)) if self.head.out_features == 1 else logits
