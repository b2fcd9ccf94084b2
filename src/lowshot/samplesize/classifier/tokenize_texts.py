"""Words -> ids, once for all of a dataset's classifiers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from lowshot.core.files import FORMAT, atomic, check_format, write_json
from lowshot.core.parquet import read_table
from lowshot.samplesize.settings import Tokenize

PADDING, UNKNOWN, COMMONEST_WORD = 0, 1, 2
SPLITS = ("pool", "validation", "test")

# A line-break tag (IMDB has many), a word, a clitic such as 's, or one mark.
_TOKEN = re.compile(r"<br ?/?>|\w+|(?<=\w)['\u2019]\w+|[^\w\s]")


def words(text: str, settings: Tokenize) -> list[str]:
    found = _TOKEN.finditer(text.lower() if settings.lowercase else text)
    return [token[0] for token in islice(found, settings.max_tokens)]


def build_vocabulary(texts: Iterable[str], settings: Tokenize) -> list[str]:
    """The word of each id, commonest first."""
    counts = Counter(word for text in texts for word in words(text, settings))
    commonest = sorted(counts, key=lambda word: (-counts[word], word))
    return ["[PADDING]", "[UNKNOWN]", *commonest][: settings.vocabulary_size]


def encode(
    texts: Sequence[str], vocabulary: Sequence[str], settings: Tokenize
) -> NDArray[np.int32]:
    """(texts, max_tokens), padded on the right. An empty text is one unknown word."""
    id_of = {word: index for index, word in enumerate(vocabulary)}
    ids = np.full((len(texts), settings.max_tokens), PADDING, np.int32)
    for row, text in enumerate(texts):
        found = [id_of.get(word, UNKNOWN) for word in words(text, settings)] or [UNKNOWN]
        ids[row, : len(found)] = found
    return ids


def tokenize_texts(settings: Tokenize, texts: Path, tokens: Path, vocabulary_file: Path) -> None:
    splits = {split: read_table(texts, split).to_pydict() for split in SPLITS}
    # From the pool alone: no validation or test text shapes the model.
    vocabulary = build_vocabulary(splits["pool"]["text"], settings)
    classes = sorted({label for columns in splits.values() for label in columns["label"]})
    class_of = {label: index for index, label in enumerate(classes)}
    arrays = {"format": np.array([FORMAT], np.int32)}
    for split, columns in splits.items():
        arrays[f"{split}_ids"] = encode(columns["text"], vocabulary, settings)
        arrays[f"{split}_labels"] = np.array([class_of[c] for c in columns["label"]], np.int32)
    with atomic(tokens) as partial:
        save_file(arrays, partial)
    write_json(vocabulary_file, {"classes": classes, "words": vocabulary})


def read_tokens(path: Path) -> dict[str, NDArray[np.int32]]:
    arrays = load_file(path)
    check_format(path, arrays.pop("format")[0])
    return arrays
