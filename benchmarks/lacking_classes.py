"""Whether labelling the classes that a forecast names gains more than labelling at random."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import KFold, cross_val_predict

from lowshot.labelling.measured import neediest
from lowshot.labelling.pilots.labelled import LabelledTexts

_IN_HAND, _MORE, _DRAWS, _RAREST = 500, 100, 20, 0.1


def gains(x: NDArray[np.float32], y: NDArray[np.int32], metric: str, seed: int) -> list[float]:
    """In points, from the named classes and from random rows. Macro-F1 gets uneven classes."""
    random, classes = np.random.default_rng(seed), y.max() + 1
    kept = random.permutation(np.geomspace(1, _RAREST if metric == "macro_f1" else 1, classes))
    rows = random.permutation(np.flatnonzero(random.random(len(y)) < kept[y]))
    hand, (test, spare) = rows[:_IN_HAND], np.array_split(rows[_IN_HAND:], 2)
    linear = LogisticRegression(C=10, max_iter=1000)
    predicted = cross_val_predict(linear, x[hand], y[hand], cv=KFold())
    f1 = f1_score(y[hand], predicted, labels=range(classes), average=None, zero_division=0)
    named = neediest(metric, f1, np.bincount(y[hand], minlength=classes))
    unused = random.permutation(np.setdiff1d(np.arange(len(y)), [*hand, *test]))

    def score(more: NDArray[np.int64]) -> float:
        train = np.concatenate([hand, more[:_MORE]])
        found = y[test], linear.fit(x[train], y[train]).predict(x[test])
        is_f1 = metric == "macro_f1"
        return 100 * float(f1_score(*found, average="macro") if is_f1 else accuracy_score(*found))

    before = score(spare[:0])
    return [score(more) - before for more in (unused[np.isin(y[unused], named)], spare)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, help="from prepare_labels, with some thousand rows")
    parser.add_argument("embeddings", type=Path, help="from embed_texts")
    arguments = parser.parse_args()
    data, vectors = LabelledTexts.read(arguments.texts), load_file(arguments.embeddings)
    x = np.concatenate([vectors["pool"], vectors["test"]])
    y = np.concatenate([data.pool_labels, data.test_labels])
    for metric in ("accuracy", "macro_f1"):
        named, at_random = np.mean([gains(x, y, metric, seed) for seed in range(_DRAWS)], axis=0)
        print(f"{metric}: {named:.1f} points from the named classes, {at_random:.1f} at random")


if __name__ == "__main__":
    main()
