"""Labelled texts, written as IMDB, SST-2, AG News and DBpedia are published.

Each class has many telling words, few of them common, so accuracy grows slowly with the number of
examples, as it does on real text. Some words mislead, so it never reaches 100%.
"""

import csv
import io
from itertools import product
from pathlib import Path

import numpy as np

from lowshot.core.streams import stream
from lowshot.data.generated.archives import write_tar, write_zip
from lowshot.data.settings import GeneratedData

_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
_WORDS = ["".join(pair) for pair in product(_SYLLABLES, repeat=2)]
_FILLERS = ["the", "a", "of", "and", "is", "it", "was", "in", "very", "quite", "this", "with"]
_WORDS_PER_CLASS = 120
_WORDS_PER_TEXT = 10
_CHANCE_OF_A_TELLING_WORD = 0.35
_CHANCE_THAT_IT_MISLEADS = 0.3


def _labelled(
    settings: GeneratedData, dataset: str, split: str, classes: int
) -> list[tuple[str, int]]:
    lexicon = stream(settings.seed, "lexicon", dataset).choice(
        _WORDS, (classes, _WORDS_PER_CLASS), replace=False
    )
    random = stream(settings.seed, "texts", dataset, split)
    count = settings.train_texts if split == "train" else settings.test_texts
    shape = (count, _WORDS_PER_TEXT)
    labels = np.arange(count) % classes
    misleads = random.random(shape) < _CHANCE_THAT_IT_MISLEADS
    word_classes = np.where(misleads, random.integers(classes, size=shape), labels[:, None])
    zipf = np.arange(1, _WORDS_PER_CLASS + 1) ** -0.9
    telling = lexicon[word_classes, random.choice(_WORDS_PER_CLASS, shape, p=zipf / zipf.sum())]
    tells = random.random(shape) < _CHANCE_OF_A_TELLING_WORD
    words = np.where(tells, telling, random.choice(_FILLERS, shape))
    return [(" ".join(row), int(label)) for row, label in zip(words, labels, strict=True)]


def write_imdb(settings: GeneratedData, folder: Path) -> None:
    reviews = (
        (f"aclImdb/{split}/{('neg', 'pos')[label]}/{number}_{(2, 9)[label]}.txt", text.encode())
        for split in ("train", "test")
        for number, (text, label) in enumerate(_labelled(settings, "imdb", split, 2))
    )
    write_tar(folder / "aclImdb_v1.tar.gz", reviews)


def write_sst2(settings: GeneratedData, folder: Path) -> None:
    files = []
    for split in ("train", "dev"):
        rows = [("sentence", "label"), *_labelled(settings, "sst2", split, 2)]
        files.append((f"SST-2/{split}.tsv", "".join(f"{t}\t{c}\n" for t, c in rows).encode()))
    write_zip(folder / "SST-2.zip", files)


def _titled_csv(settings: GeneratedData, dataset: str, split: str, classes: int) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
    for text, label in _labelled(settings, dataset, split, classes):
        writer.writerow([label + 1, *text.split(" ", 1)])
    return file.getvalue().encode()


def write_ag_news(settings: GeneratedData, folder: Path) -> None:
    for split in ("train", "test"):
        (folder / f"{split}.csv").write_bytes(_titled_csv(settings, "ag_news", split, 4))


def write_dbpedia(settings: GeneratedData, folder: Path) -> None:
    files = [
        (f"dbpedia_csv/{split}.csv", _titled_csv(settings, "dbpedia_14", split, 14))
        for split in ("train", "test")
    ]
    write_tar(folder / "dbpedia_csv.tgz", files)
