"""Logistic regression on embeddings: all sizes and seeds in one job, as a fit is so quick."""

from itertools import product
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from lowshot.core.files import Json, check_format, write_json
from lowshot.core.progress import Progress
from lowshot.labelling.pilots.labelled import LabelledTexts, geometric_sizes
from lowshot.labelling.settings import LinearJob
from lowshot.samplesize.classifier.subsets import draw_rows


def train_linear(settings: LinearJob, texts: Path, embeddings: Path, output: Path) -> None:
    data, vectors = LabelledTexts.read(texts), load_file(embeddings)
    check_format(embeddings, vectors["format"][0])
    linear = LogisticRegression(
        C=settings.inverse_penalty,
        class_weight="balanced" if settings.balance_classes else None,
        max_iter=1000,
    )
    pool_size = len(data.pool_texts)
    wanted = [*product(geometric_sizes(settings.sizes, pool_size), settings.seeds)]
    runs: list[Json] = []
    progress = Progress("fits", len(wanted))
    for size, seed in wanted:
        rows = draw_rows(pool_size, size, seed)
        labels = data.pool_labels[rows]
        # A small subset may hold one class only, which is then the answer to everything.
        model = linear if len(np.unique(labels)) > 1 else DummyClassifier()
        predicted = model.fit(vectors["pool"][rows], labels).predict(vectors["test"])
        runs.append(data.scored(rows, seed, predicted))
        progress.update(len(runs))
    write_json(output, {"runs": runs})
