"""The nearest candidate answer by Sentence-BERT."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import transformers
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer


class Embedder:
    def __init__(self, folder: Path) -> None:
        transformers.logging.disable_progress_bar()
        self._model = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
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
