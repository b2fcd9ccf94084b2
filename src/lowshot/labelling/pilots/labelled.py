"""What all classifiers of a user's labels share: the splits, the sizes and the scores."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, f1_score

from lowshot.core.files import Json
from lowshot.core.parquet import read_table
from lowshot.core.streams import stream
from lowshot.labelling.settings import Folds, OneSize, Sizes
from lowshot.samplesize.classifier.subsets import draw_rows

# The largest size is at least this many times the smallest, however few labels there are.
_LEAST_SPAN = 8
# Whole groups fill a fold only this nearly: by a share of its rows, and by a few more.
_SLACK, _SLACK_ROWS = 0.02, 2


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
    test_groups: list[int] | None = None
    # Of a further fold: its number, and its pool's and test set's places among the first fold's.
    fold: int = 0
    places: tuple[NDArray[np.int64], NDArray[np.int64]] | None = None
    first_pool: int = 0  # the size of the first fold's

    @classmethod
    def read(cls, path: Path) -> Self:
        pool, test = (read_table(path, split).to_pydict() for split in ("pool", "test"))
        number = {label: n for n, label in enumerate(sorted({*pool["label"], *test["label"]}))}
        pool_labels, test_labels = (
            np.array([number[label] for label in split["label"]], np.int32)
            for split in (pool, test)
        )
        groups = pool.get("group"), test.get("group")
        return cls(pool["text"], test["text"], pool_labels, test_labels, len(number), *groups)

    def _dealt(self, parts: int) -> NDArray[np.int64]:
        """Each pool row's part, with equal shares of each class.

        What would make a part larger than the test split is in none, or its pool would be smaller.
        """
        members = defaultdict(list)
        for row in stream(0, "folds").permutation(len(self.pool_texts)):
            members[self.pool_groups[row] if self.pool_groups else row].append(row)
        found, filled = np.full(len(self.pool_texts), -1), [0] * parts
        for rows in sorted(members.values(), key=lambda r: (-len(r), self.pool_labels[r[0]])):
            if min(filled) + len(rows) <= (1 + _SLACK) * len(self.test_texts) + _SLACK_ROWS:
                found[rows] = part = filled.index(min(filled))
                filled[part] += len(rows)
        return found

    def folds(self, settings: Folds | None) -> list[Self]:
        """This split, and then those that test another part of the rows."""
        found, tested = [self], len(self.test_texts)
        if settings is None or tested >= (enough := (1 - _SLACK) * settings.max_rows):
            return found
        texts, parts = self.pool_texts + self.test_texts, self._dealt(settings.count - 1)
        labels = np.concatenate([self.pool_labels, self.test_labels])
        groups = self.pool_groups and np.array(self.pool_groups + (self.test_groups or []))
        for part in range(min(settings.count, settings.max_tested) - 1):
            if tested >= enough or not len(test := np.flatnonzero(parts == part)):
                break
            pool = np.setdiff1d(np.arange(len(texts)), test)
            tested += len(test)
            fold = type(self)(
                [texts[row] for row in pool],
                [texts[row] for row in test],
                labels[pool],
                labels[test],
                self.classes,
                None if groups is None else np.asarray(groups)[pool].tolist(),
            )
            found.append(replace(fold, fold=part + 1, places=(pool, test), first_pool=len(parts)))
        return found

    def sizes(self, settings: Sizes) -> list[int]:
        """The same in every fold, though a fold's pool may be a few rows short of the last."""
        return geometric_sizes(settings, self.first_pool or len(self.pool_texts))

    def size(self, job: OneSize) -> int:
        return self.sizes(job.sizes)[job.step - 1]

    def rows(self, size: int, seed: int, nested: bool = True) -> NDArray[np.int64]:
        # Another seed in each fold, or their small subsets would be nearly the same rows.
        return draw_rows(len(self.pool_texts), size, seed + self.fold * 2**32, nested)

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

    def scored(
        self, size: int, rows: NDArray[np.int64], seed: int, predicted: NDArray[np.int32]
    ) -> Json:
        """Of a classifier that was given the pool's `rows` and has `predicted` the test set."""
        truth = self.test_labels
        # Always over the test set's classes: one that is never predicted scores 0.
        f1 = f1_score(truth, predicted, labels=np.unique(truth), average="macro", zero_division=0)
        counted = {"correct": truth[truth == predicted], "tested": truth, "predicted": predicted}
        return {
            "size": size,
            "fold": self.fold,
            "seed": seed,
            "test_rows": len(truth),
            "classes_seen": len(np.unique(self.pool_labels[rows])),
            "accuracy": float(accuracy_score(truth, predicted)),
            "macro_f1": float(f1),
            "by_class": {
                kind: np.bincount(labels, minlength=self.classes).tolist()
                for kind, labels in counted.items()
            },
        }


def fold_of(texts: Path, job: OneSize) -> LabelledTexts | None:
    """None if the folds before it have tested enough rows."""
    return next(iter(LabelledTexts.read(texts).folds(job.folds)[job.fold :]), None)
