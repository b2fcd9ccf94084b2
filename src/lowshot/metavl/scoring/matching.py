"""The nearest candidate answer by Sentence-BERT."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import transformers
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

from lowshot.core.errors import LowshotError
from lowshot.training.onednn import use_onednn

_TEXTS_AT_ONCE = 512  # compared with all the candidates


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
        use_onednn(self._model.requires_grad_(False))
        self._known: dict[str, NDArray[np.float32]] = {}

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Unit vectors, (texts, width). Each distinct text is embedded once."""
        # The library batches by characters, which leaves short texts half padding.
        tokenize = getattr(self._model.tokenizer, "tokenize", str.split)
        by_length = defaultdict(list)
        for text in sorted(set(texts) - self._known.keys()):
            by_length[len(tokenize(text))].append(text)
        for new in by_length.values():
            vectors = self._model.encode(
                new, batch_size=256, normalize_embeddings=True, show_progress_bar=False
            )
            self._known.update(zip(new, vectors, strict=True))
        return np.stack([self._known[text] for text in texts])

    def nearest(self, candidates: Sequence[str], texts: Sequence[str]) -> list[str]:
        """By cosine; the first candidate wins a tie."""
        distinct, options = [*dict.fromkeys(texts)], self._embed(candidates).T
        vectors, nearest = self._embed(distinct), list[int]()
        for start in range(0, len(distinct), _TEXTS_AT_ONCE):
            nearest += (vectors[start : start + _TEXTS_AT_ONCE] @ options).argmax(axis=1).tolist()
        found = dict(zip(distinct, nearest, strict=True))
        return [candidates[found[text]] for text in texts]
