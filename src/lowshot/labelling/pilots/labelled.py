"""What all classifiers of a user's labels share: the splits, the sizes and the scores."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, f1_score

from lowshot.core.files import Json
from lowshot.core.parquet import read_table
from lowshot.labelling.settings import OneSize, Sizes
from lowshot.samplesize.classifier.subsets import draw_rows

# The largest size is at least this many times the smallest, however few labels there are.
_LEAST_SPAN = 8


def geometric_sizes(settings: Sizes, pool_size: int) -> list[int]:
    smallest = max(2, min(settings.smallest, pool_size // _LEAST_SPAN))
    return [round(size) for size in np.geomspace(smallest, pool_size, settings.count)]


@dataclass(frozen=True)
class LabelledTexts:
    pool_texts: list[str]
    test_texts: list[str]
    # Numbered over the whole file, so a class keeps its number in a subset that lacks others.
    pool_labels: NDArray[np.int32]
    test_labels: NDArray[np.int32]
    classes: int
    # Near-duplicates share a number. None if the file has none.
    pool_groups: list[int] | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        pool, test = (read_table(path, split).to_pydict() for split in ("pool", "test"))
        number = {label: n for n, label in enumerate(sorted({*pool["label"], *test["label"]}))}
        pool_labels, test_labels = (
            np.array([number[label] for label in split["label"]], np.int32)
            for split in (pool, test)
        )
        groups = pool.get("group")
        return cls(pool["text"], test["text"], pool_labels, test_labels, len(number), groups)

    def rows(self, job: OneSize, nested: bool = True) -> NDArray[np.int64]:
        pool_size = len(self.pool_texts)
        size = geometric_sizes(job.sizes, pool_size)[job.step - 1]
        return draw_rows(pool_size, size, job.seed, nested)

    def validation_first(
        self, rows: NDArray[np.int64], share: float
    ) -> tuple[NDArray[np.int64], int]:
        """`rows`, starting with about `share` of them to validate on, and how many those are."""
        wanted = max(1, round(share * len(rows)))
        if self.pool_groups is None:
            return rows, wanted
        groups = np.array(self.pool_groups)[rows]
        sizes, held, chosen = Counter(groups.tolist()), 0, []
        for group, size in sizes.items():
            if held + size <= wanted:
                chosen.append(group)
                held += size
        if not chosen:
            if len(sizes) == 1:  # nothing else is there to train on
                return rows, wanted
            chosen = [min(sizes, key=sizes.__getitem__)]
        validates = np.isin(groups, chosen)
        return np.concatenate([rows[validates], rows[~validates]]), int(validates.sum())

    def scored(self, rows: NDArray[np.int64], seed: int, predicted: NDArray[np.int32]) -> Json:
        """Of a classifier that was given the pool's `rows` and has `predicted` the test set."""
        truth = self.test_labels
        # Always over the test set's classes: one that is never predicted scores 0.
        f1 = f1_score(truth, predicted, labels=np.unique(truth), average="macro", zero_division=0)
        return {
            "size": len(rows),
            "seed": seed,
            "classes_seen": len(np.unique(self.pool_labels[rows])),
            "accuracy": float(accuracy_score(truth, predicted)),
            "macro_f1": float(f1),
        }
