"""The nearest candidate answer by Sentence-BERT."""

from collections.abc import Sequence

import numpy as np
import transformers
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

from lowshot.core.errors import LowshotError


class Embedder:
    def __init__(self, source: str) -> None:
        """`source` is a folder, or a name on the hub."""
        transformers.logging.disable_progress_bar()
        try:
            self._model = SentenceTransformer(source, device="cpu")
        # The hub's client raises its HTTP library's errors as they are, with no common base.
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise LowshotError(f"could not load the embedder {source}: {reason}") from error
        self._known: dict[str, NDArray[np.float32]] = {}

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Unit vectors, (texts, width). Each distinct text is embedded once."""
        if new := sorted(set(texts) - self._known.keys()):
            vectors = self._model.encode(
                new, batch_size=128, normalize_embeddings=True, show_progress_bar=False
            )
            self._known.update(zip(new, vectors, strict=True))
        return np.stack([self._known[text] for text in texts])

    def nearest(self, candidates: Sequence[str], texts: Sequence[str]) -> list[str]:
        """By cosine; the first candidate wins a tie."""
        similarity = self._embed(texts) @ self._embed(candidates).T
        return [candidates[index] for index in similarity.argmax(axis=1)]
